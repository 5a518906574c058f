#include <torch/csrc/utils/generated_serialization_types.h>

#include "timing.h"

int main(int, char** argv) {
    const auto decode = [](const std::string& text) {
        return nlohmann::json::parse(text).get<torch::_export::ExportedProgram>();
    };
    return measure(argv[1], decode, [](const auto& x) { return nlohmann::json(x).dump().size(); });
}
