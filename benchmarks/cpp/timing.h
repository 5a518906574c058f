// Times one codec in a fresh process: `main` prints seconds and bytes as JSON.

#include <cstdio>
#include <ctime>
#include <fstream>
#include <string>

inline double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

// How far the process's resident memory has ever reached.
inline long peak_bytes() {
    std::ifstream status("/proc/self/status");
    std::string word;
    long kilobytes = 0;
    while (status >> word && word != "VmHWM:") continue;
    status >> kilobytes;
    return kilobytes * 1024;
}

// `encode` gives the size of what it wrote.
template <class Decode, class Encode>
int measure(const char* path, Decode decode, Encode encode) {
    std::ifstream file(path, std::ios::binary | std::ios::ate);
    const auto size = static_cast<std::size_t>(file.tellg());
    std::string text;
    text.reserve(size + 64);  // simdjson reads a little past the end.
    text.resize(size);
    file.seekg(0).read(text.data(), static_cast<std::streamsize>(size));

    const long before = peak_bytes();
    const double start = cpu_seconds();
    const auto value = decode(text);
    const double decoded = cpu_seconds();
    const long memory = peak_bytes() - before;
    const double restart = cpu_seconds();
    const std::size_t written = encode(value);
    std::printf(R"({"decode": %f, "encode": %f, "memory": %ld, "written": %zu})", decoded - start,
                cpu_seconds() - restart, memory, written);
    return 0;
}
