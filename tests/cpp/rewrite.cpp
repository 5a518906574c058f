// Reads an ExportedProgram from standard input, and writes it again.

#include <iostream>
#include <sstream>

#include "pt2schema.h"

int main() {
    std::ostringstream input;
    input << std::cin.rdbuf();
    pt2schema::ExportedProgram program;
    if (const auto error = pt2schema::loads(input.str(), program)) {
        std::cerr << error->path << ": " << error->message;
        return 1;
    }
    std::cout << pt2schema::dumps(program);
}
