#include "opweave/Operators/Einsum.h"

#include "opweave/Support/Error.h"

#include "llvm/ADT/StringExtras.h"

namespace opweave::ops {
namespace {

/// A letter for each axis. The axes of an ellipsis have the codes from 1 on, counted from its end.
using Labels = std::string;

struct Term {
  Tensor tensor;
  Labels labels;

  bool has(char label) const { return llvm::is_contained(labels, label); }
  int64_t axisOf(char label) const { return static_cast<int64_t>(labels.find(label)); }
  Shape sizesOf(const Labels &some) const {
    Shape shape;
    for (char label : some)
      shape.push_back(tensor.size(axisOf(label)));
    return shape;
  }
  Tensor ordered(const Labels &order) const {
    Axes axes;
    for (char label : order)
      axes.push_back(axisOf(label));
    return transpose(tensor, axes);
  }
};

Labels parseLabels(llvm::StringRef text, int64_t ellipsisRank) {
  auto [before, after] = text.split("...");
  if (!llvm::all_of(before, llvm::isAlpha) || !llvm::all_of(after, llvm::isAlpha))
    fail("'{}' in its equation must be letters with at most one '...'", text.str());
  Labels labels = before.str();
  for (int64_t i = ellipsisRank; i > 0 && text.contains("..."); --i)
    labels += static_cast<char>(i);
  return labels + after.str();
}

/// Takes the diagonal wherever a label is repeated.
Term withDistinctLabels(Term term) {
  for (int64_t axis = term.tensor.rank() - 1; axis > 0; --axis) {
    int64_t first = term.axisOf(term.labels[axis]);
    if (first == axis)
      continue;
    Dim size = term.tensor.size(first);
    term.tensor.graph().requireZero(size - term.tensor.size(axis),
                                    "axes of one operand with the same label must be of one size");
    Axes order = identityOrder(term.tensor.rank());
    order.erase(order.begin() + axis);
    order.insert(order.begin() + first + 1, axis);
    Shape shape = term.tensor.shape();
    shape.erase(shape.begin() + axis);
    shape[first] = size * size;
    Tensor squares = reshape(transpose(term.tensor, order), shape);
    Tensor diagonal = squares.graph().iota(size) * squares.graph().size(size + 1);
    term.tensor = gatherAt(squares, diagonal, first);
    term.labels.erase(axis, 1);
  }
  return term;
}

Term summedExcept(const Term &term, const Labels &needed) {
  Axes axes;
  Labels kept;
  for (char label : term.labels) {
    if (llvm::is_contained(needed, label))
      kept += label;
    else
      axes.push_back(term.axisOf(label));
  }
  return {squeeze(sum(term.tensor, axes), axes), kept};
}

Term contract(Term a, Term b, const Labels &needed) {
  a = summedExcept(a, needed + b.labels);
  b = summedExcept(b, needed + a.labels);
  Labels batch, rows, depth, columns;
  for (char label : a.labels)
    (!b.has(label) ? rows : llvm::is_contained(needed, label) ? batch : depth) += label;
  for (char label : b.labels)
    if (!a.has(label))
      columns += label;
  Shape shape = broadcastShapes(a.sizesOf(batch), b.sizesOf(batch));
  Shape inner = broadcastShapes(a.sizesOf(depth), b.sizesOf(depth));
  auto matrices = [&](const Term &term, const Labels &order, const Shape &height,
                      const Shape &width) {
    Shape all = term.sizesOf(batch), merged = all;
    llvm::append_range(all, height);
    llvm::append_range(all, width);
    merged.insert(merged.end(), {product(height), product(width)});
    return reshape(broadcastTo(term.ordered(batch + order), all), merged);
  };
  Tensor left = matrices(a, rows + depth, a.sizesOf(rows), inner);
  Tensor right = matrices(b, depth + columns, inner, b.sizesOf(columns));
  llvm::append_range(shape, a.sizesOf(rows));
  llvm::append_range(shape, b.sizesOf(columns));
  return {reshape(depth.empty() ? left * right : matmul(left, right), shape),
          batch + rows + columns};
}

/// The two terms whose contraction takes the fewest multiplications, the leftmost among equals.
std::pair<size_t, size_t> cheapestPair(const std::vector<Term> &terms) {
  std::tuple<double, size_t, size_t> best{std::numeric_limits<double>::infinity(), 0, 1};
  for (size_t j = 1; j < terms.size(); ++j)
    for (size_t i = 0; i < j; ++i) {
      auto work = static_cast<double>(estimate(product(terms[i].tensor.shape())));
      for (auto [label, size] : llvm::zip(terms[j].labels, terms[j].tensor.shape()))
        work *= terms[i].has(label) ? 1 : static_cast<double>(estimate(size));
      best = std::min(best, {work, i, j});
    }
  return {std::get<1>(best), std::get<2>(best)};
}

} // namespace

Tensor einsum(std::string_view equation, std::span<const Tensor> operands) {
  std::string text(equation);
  std::erase(text, ' ');
  auto [inputs, output] = llvm::StringRef(text).split("->");
  llvm::SmallVector<llvm::StringRef> parts;
  inputs.split(parts, ',');
  if (parts.size() != operands.size())
    fail("its equation '{}' has {} operands, and it is given {}", text, parts.size(),
         operands.size());

  std::vector<Term> terms;
  Labels all;
  int64_t ellipsisRank = 0;
  for (auto [part, operand] : llvm::zip(parts, operands)) {
    int64_t unnamed = operand.rank() - llvm::count_if(part, llvm::isAlpha);
    Labels labels = parseLabels(part, unnamed);
    if (std::ssize(labels) != operand.rank())
      fail("'{}' in its equation does not fit the shape {}", part.str(), str(operand.shape()));
    ellipsisRank = std::max(ellipsisRank, unnamed);
    all += labels;
    terms.push_back(withDistinctLabels({operand, labels}));
  }

  bool isExplicit = inputs.size() != text.size();
  Labels result = parseLabels(isExplicit ? output : "...", ellipsisRank);
  for (char label = 'A'; !isExplicit && label <= 'z'; ++label)
    if (llvm::count(all, label) == 1)
      result += label;
  for (char label : result)
    if (!llvm::is_contained(all, label) || llvm::count(result, label) > 1)
      fail("the result of '{}' has a label twice, or one that no operand has", text);

  while (terms.size() > 1) {
    auto [first, second] = cheapestPair(terms);
    Labels needed = result;
    for (auto [i, term] : llvm::enumerate(terms))
      needed += i == first || i == second ? "" : term.labels;
    terms[first] = contract(terms[first], terms[second], needed);
    terms.erase(terms.begin() + static_cast<int64_t>(second));
  }
  return summedExcept(terms[0], result).ordered(result);
}

} // namespace opweave::ops
