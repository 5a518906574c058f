// The C++ side of tests/conformance. `answer<T>` reads a text and writes it again.

#include <iostream>
#include <string>
#include <vector>

struct Reply {
    bool is_ok;
    std::string payload;
};

using Answer = Reply (*)(std::string_view text, bool skips);

template <class Unknown, class T, class Load, class Dump>
Reply answer_with(std::string_view text, bool skips, Load load, Dump dump) {
    T value = T();
    if (auto error = load(text, value, skips ? Unknown::skip : Unknown::error)) {
        return {false, error->path};
    }
    const T copy = value;
    value = T();
    return {true, dump(copy)};
}

#define ANSWER(NS, T)                                                                 \
    [](std::string_view text, bool skips) {                                           \
        return answer_with<::NS::Unknown, ::NS::T>(text, skips, ::NS::loads<::NS::T>, \
                                                   ::NS::dumps<::NS::T>);             \
    }

inline int serve(const std::vector<Answer>& answers) {
    std::ios::sync_with_stdio(false);
    const auto digit = [](char c) { return c <= '9' ? c - '0' : c - 'a' + 10; };
    std::size_t index = 0;
    for (std::string mode, hex; std::cin >> index >> mode && std::getline(std::cin, hex);) {
        // Of the exact size, so that the sanitizer sees a read past the end.
        std::vector<char> text(hex.size() / 2);
        for (std::size_t at = 0; at < text.size(); ++at) {
            text[at] = static_cast<char>(digit(hex[2 * at + 1]) * 16 + digit(hex[2 * at + 2]));
        }
        const Reply reply = answers.at(index)({text.data(), text.size()}, mode == "skip");
        std::string line = reply.is_ok ? "ok " : "error ";
        for (const unsigned char byte : reply.payload) {
            line += "0123456789abcdef"[byte / 16];
            line += "0123456789abcdef"[byte % 16];
        }
        std::cout << line << '\n';
    }
    return 0;
}
