#include "Harness.h"

void opweave::fuzz::tryInput(std::string_view bytes) { compileModel("model.tflite", bytes); }
