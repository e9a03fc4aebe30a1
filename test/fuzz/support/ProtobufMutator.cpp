#include "Harness.h"
#include "opweave/Support/Error.h"

#include <google/protobuf/reflection.h>
#include <onnx/onnx_pb.h>

#include <cstring>

namespace opweave::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

/// A field that is set, with one of its positions if it is repeated.
struct Place {
  Message *owner;
  const FieldDescriptor *field;
  int position;
};

void collect(Message &message, std::vector<Place> &places) {
  constexpr int kMaxPositions = 8;
  const auto *reflection = message.GetReflection();
  std::vector<const FieldDescriptor *> fields;
  reflection->ListFields(message, &fields);
  for (const FieldDescriptor *field : fields) {
    bool isMessage = field->message_type(), isList = field->is_repeated();
    int count = isList ? reflection->FieldSize(message, field) : 1;
    for (int i = 0; i < count && (isMessage || i < kMaxPositions); ++i) {
      // Most names only link values, and the reader ignores the types of outputs.
      if ((isList || !isMessage) && (isList || field->name() != "name"))
        places.push_back({&message, field, i});
      if (isMessage && field->name() != "output")
        collect(isList ? *reflection->MutableRepeatedMessage(&message, field, i)
                       : *reflection->MutableMessage(&message, field),
                places);
    }
  }
}

template <typename T>
void setValue(const Place &place, const T &value,
              void (google::protobuf::Reflection::*set)(Message *, const FieldDescriptor *, T)
                  const) {
  const auto *reflection = place.owner->GetReflection();
  if (place.field->is_repeated())
    reflection->GetMutableRepeatedFieldRef<T>(place.owner, place.field).Set(place.position, value);
  else
    (reflection->*set)(place.owner, place.field, value);
}

std::string textAt(const Place &place) {
  const auto *reflection = place.owner->GetReflection();
  return place.field->is_repeated()
             ? reflection->GetRepeatedString(*place.owner, place.field, place.position)
             : reflection->GetString(*place.owner, place.field);
}

std::string mutatedText(const Place &place, std::vector<Place> others, Choices &choices) {
  std::string text = textAt(place);
  if (int64_t number = choices.integer();
      place.field->name() == "raw_data" && text.size() >= sizeof number) {
    std::memcpy(&text[choices.below(text.size() / sizeof number) * sizeof number], &number,
                sizeof number);
    return text;
  }
  std::erase_if(others, [&](const Place &other) { return other.field != place.field; });
  return choices.below(4) == 0 ? "" : textAt(choices.oneOf(others));
}

void resize(const Place &place, Choices &choices) {
  auto [owner, field, position] = place;
  const auto *reflection = owner->GetReflection();
  if (choices.below(2) == 0) {
    reflection->SwapElements(owner, field, position, reflection->FieldSize(*owner, field) - 1);
    reflection->RemoveLast(owner, field);
  } else if (field->message_type()) {
    reflection->AddMessage(owner, field)
        ->CopyFrom(reflection->GetRepeatedMessage(*owner, field, position));
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    reflection->AddString(owner, field, textAt(place));
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT64) {
    reflection->AddInt64(owner, field, choices.integer());
  }
}

void mutateOne(Message &root, Choices &choices) {
  using google::protobuf::Reflection;
  std::vector<Place> places;
  collect(root, places);
  if (places.empty())
    return;
  const Place &place = choices.oneOf(places);
  FieldDescriptor::CppType type = place.field->cpp_type();
  if (place.field->is_repeated() && (place.field->message_type() || choices.below(3) == 0))
    resize(place, choices);
  else if (type == FieldDescriptor::CPPTYPE_INT64)
    setValue(place, choices.integer(), &Reflection::SetInt64);
  else if (type == FieldDescriptor::CPPTYPE_INT32)
    setValue(place, static_cast<int32_t>(choices.below(onnx::TensorProto::DataType_MAX + 12)),
             &Reflection::SetInt32);
  else if (type == FieldDescriptor::CPPTYPE_FLOAT)
    setValue(place, static_cast<float>(choices.real()), &Reflection::SetFloat);
  else if (type == FieldDescriptor::CPPTYPE_STRING)
    setValue(place, mutatedText(place, places, choices), &Reflection::SetString);
}

} // namespace

std::string mutateOnnx(std::string_view bytes, Choices &choices) {
  onnx::ModelProto model;
  if (!model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    fail("it is not a model");
  do
    mutateOne(choices.below(8) == 0 ? static_cast<Message &>(model) : *model.mutable_graph(),
              choices);
  while (choices.below(2) == 0);
  return model.SerializeAsString();
}

} // namespace opweave::fuzz
