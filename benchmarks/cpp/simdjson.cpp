#include <simdjson.h>

#include "timing.h"

int main(int, char** argv) {
    simdjson::dom::parser parser;
    const auto decode = [&](const std::string& text) { return parser.parse(text).value(); };
    return measure(argv[1], decode, [](const auto&) { return std::size_t{0}; });
}
