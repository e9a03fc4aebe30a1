// Features of texts whose words are integers.
#include "Tables.h"

namespace opweave::ops {
namespace {

/// [texts, grams]: how often each row of `grams` occurs with its words `step` apart.
Tensor occurrences(Tensor texts, Tensor grams, int64_t step) {
  int64_t length = grams.size(1).constant();
  Dim starts = max(texts.size(1) - Dim(length - 1) * step, 0);
  texts = padAxis(texts, 1, 0, starts + Dim(length - 1) * step - texts.size(1));
  Tensor matches = cast(texts.like(1), kBool);
  for (int64_t i = 0; i < length; ++i)
    matches =
        matches & equal(unsqueeze(take(texts, 1, i * step, starts), {1}), take(grams, 1, i, 1));
  return squeeze(sum(cast(matches, kFloat32), {2}), {2});
}

Tensor vectorize(const Node &n) {
  Graph &graph = n.graph();
  std::vector<int64_t> pool = n.integers("pool_int64s", {}),
                       bounds = n.integers("ngram_counts", {}),
                       columns = n.integers("ngram_indexes", {});
  if (n[0].rank() < 1 || n[0].rank() > 2 || pool.empty() || columns.empty() ||
      std::ranges::min(columns) < 0)
    fail("it needs an input of rank 1 or 2, pool_int64s, and ngram_indexes that are not negative");
  constexpr int64_t kMaxSkip = 64;
  if (n.integer("max_skip_count") > kMaxSkip)
    fail("max_skip_count must be at most {}", kMaxSkip);
  bounds.push_back(std::ssize(pool));
  Tensor texts = flatten(cast(n[0], kInt64), -1), words = graph.vector(kInt64, pool);
  std::vector<Tensor> counts;
  for (int64_t length = 1; length < std::ssize(bounds); ++length) {
    Dim size = Dim(bounds[length]) - bounds[length - 1];
    Tensor grams =
        reshape(take(words, 0, bounds[length - 1], size), {floorDiv(size, length), length});
    Tensor total = broadcastTo(cast(texts.like(0), kFloat32), {texts.size(0), grams.size(0)});
    if (length >= n.integer("min_gram_length") && length <= n.integer("max_gram_length"))
      for (int64_t skip = 0; skip <= (length > 1 ? n.integer("max_skip_count") : 0); ++skip)
        total = total + occurrences(texts, grams, skip + 1);
    counts.push_back(total);
  }
  if (counts.empty())
    fail("ngram_counts is empty");
  Shape shape = n[0].shape();
  shape.back() = Dim(std::ranges::max(columns)) + 1;
  Tensor y = scatterAt(broadcastTo(counts[0].like(0), {texts.size(0), shape.back()}),
                       graph.vector(kInt64, columns), concat(counts, 1), 1, /*adds=*/true);
  enum Mode : uint8_t { Counts, Weights, WeightedCounts };
  size_t mode = n.choice("mode", {"TF", "IDF", "TFIDF"});
  y = mode == Weights ? minimum(y, 1) : y;
  if (mode != Counts && n.has("weights"))
    y = y * graph.vector(kFloat32, n.reals("weights"));
  return reshape(y, shape);
}

} // namespace

AdapterTable onnxText() { return {{"TfIdfVectorizer", vectorize}}; }

} // namespace opweave::ops
