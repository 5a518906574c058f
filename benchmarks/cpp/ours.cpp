#include <cstdlib>

#include "pt2schema.h"
#include "timing.h"

int main(int, char** argv) {
    const auto decode = [](const std::string& text) {
        pt2schema::ExportedProgram program;
        if (pt2schema::loads(text, program)) std::abort();
        return program;
    };
    return measure(argv[1], decode, [](const auto& x) { return pt2schema::dumps(x).size(); });
}
