// ---- Characters, base64 and numbers ----

namespace {

// `special_marks` has a bit for each of `kWord` characters, set if it is not plain.
// `first_mark` gives the place of the lowest bit that is set.
#if defined(__GNUC__) && defined(__SSE2__)

constexpr std::size_t kWord = 16;

inline std::uint32_t special_marks(const char* text) {
    using Signed = signed char __attribute__((vector_size(kWord)));
    using Marks = char __attribute__((vector_size(kWord)));
    Signed word;
    std::memcpy(&word, text, kWord);
    const auto marks = Marks((word < ' ') | (word == 0x7F) | (word == '"') | (word == '\\'));
    return static_cast<std::uint32_t>(__builtin_ia32_pmovmskb128(marks));
}

inline std::size_t first_mark(std::uint32_t marks) {
    return static_cast<std::size_t>(__builtin_ctz(marks));
}

#else

constexpr std::size_t kWord = 8;

inline std::uint32_t special_marks(const char* text) {
    const auto byte = [text](int index) {
        return std::uint64_t{static_cast<unsigned char>(text[index])} << (8 * index);
    };
    const std::uint64_t word =
        byte(0) | byte(1) | byte(2) | byte(3) | byte(4) | byte(5) | byte(6) | byte(7);
    constexpr std::uint64_t ones = 0x0101010101010101;
    // Each sum tells one fact in a byte's top bit. With that bit cleared first, none carries.
    const std::uint64_t low = word & ones * 0x7F;
    const std::uint64_t allowed = (low + ones * (0x80 - ' ')) & ((low ^ ones * '"') + ones * 0x7F) &
                                  ((low ^ ones * '\\') + ones * 0x7F);
    const std::uint64_t tops = (word | (low + ones) | ~allowed) >> 7 & ones;
    return static_cast<std::uint32_t>(tops * 0x0102040810204080 >> 56);
}

// Counts the bits below the lowest one, of the 16 that two words can set.
inline std::size_t first_mark(std::uint32_t marks) {
    std::uint32_t count = (marks - 1) & ~marks;
    count -= count >> 1 & 0x5555;
    count = (count & 0x3333) + (count >> 2 & 0x3333);
    count = (count + (count >> 4)) & 0x0F0F;
    return (count + (count >> 8)) & 0x1F;
}

#endif

constexpr char32_t kInvalid = 0xFFFFFFFF;

constexpr bool is_surrogate(char32_t code) { return code >= 0xD800 && code <= 0xDFFF; }

// Moves past one character, or one byte that starts none. It lets surrogates pass, since
// a string holds a lone one, such as "\ud800", in three bytes like any other.
char32_t next_code(const char*& at, const char* end) {
    const auto lead = static_cast<unsigned char>(*at++);
    if (lead < 0x80) return lead;
    const int rest = lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : 1;
    if (lead < 0xC2 || lead > 0xF4 || end - at < rest) return kInvalid;
    char32_t code = lead & (0x3Fu >> rest);
    for (int index = 0; index < rest; ++index) {
        const auto next = static_cast<unsigned char>(at[index]);
        if ((next & 0xC0) != 0x80) return kInvalid;
        code = code << 6 | (next & 0x3Fu);
    }
    constexpr char32_t least[] = {0, 0x80, 0x800, 0x10000};
    if (code < least[rest] || code > 0x10FFFF) return kInvalid;
    at += rest;
    return code;
}

char* put_code(char* out, char32_t code) {
    const int rest = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    constexpr char32_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    *out++ = static_cast<char>(leads[rest] | code >> (6 * rest));
    for (int index = rest - 1; index >= 0; --index) {
        *out++ = static_cast<char>(0x80 | (code >> (6 * index) & 0x3F));
    }
    return out;
}

bool has_surrogate(std::string_view text) {
    for (const char *at = text.data(), *end = at + text.size(); at < end;) {
        if (is_surrogate(next_code(at, end))) return true;
    }
    return false;
}

constexpr char kBase64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

bool from_base64(std::string_view text, Binary& out) {
    if (text.size() % 4) return false;
    for (int pads = 0; pads < 2 && !text.empty() && text.back() == '='; ++pads) {
        text.remove_suffix(1);
    }
    out.reserve(text.size() / 4 * 3 + 2);
    std::uint32_t bits = 0;
    int count = 0;
    for (const char c : text) {
        const std::size_t digit = std::string_view(kBase64).find(c);
        if (digit == std::string_view::npos) return false;
        bits = bits << 6 | static_cast<std::uint32_t>(digit);
        count += 6;
        if (count >= 8) {
            count -= 8;
            out.push_back(static_cast<std::uint8_t>(bits >> count));
        }
    }
    return true;
}

std::string to_base64(const Binary& data) {
    std::string text;
    std::uint32_t bits = 0;
    int count = 0;
    for (const std::uint8_t byte : data) {
        bits = bits << 8 | byte;
        for (count += 8; count >= 6; count -= 6) text += kBase64[bits >> (count - 6) & 63];
    }
    if (count) text += kBase64[bits << (6 - count) & 63];
    return text.append((4 - text.size() % 4) % 4, '=');
}

// The nearest double to a JSON number, which may be zero or an infinity.
double to_double(std::string_view number) {
#ifdef __cpp_lib_to_chars
    double value = 0;
    if (std::from_chars(number.data(), number.data() + number.size(), value).ec == std::errc()) {
        return value;
    }
#endif
    // `strtod` takes its decimal point from the locale, so it gets a text with none.
    const std::size_t mark = std::min(number.find_first_of("eE"), number.size());
    std::string digits(number.substr(0, mark));
    long long exponent = 0;
    if (mark < number.size()) {
        constexpr long long huge = 1LL << 60;
        exponent = std::strtoll(std::string(number.substr(mark + 1)).c_str(), nullptr, 10);
        exponent = std::clamp(exponent, -huge, huge);
    }
    if (const std::size_t point = digits.find('.'); point != std::string::npos) {
        exponent -= static_cast<long long>(digits.erase(point, 1).size() - point);
    }
    return std::strtod((digits + "e" + std::to_string(exponent)).c_str(), nullptr);
}

std::optional<double> nonfinite_named(std::string_view word) {
    if (word == "Infinity") return std::numeric_limits<double>::infinity();
    if (word == "-Infinity") return -std::numeric_limits<double>::infinity();
    if (word == "NaN") return std::numeric_limits<double>::quiet_NaN();
    return std::nullopt;
}

// As Python prints it: the fewest digits, with an exponent below 1e-4 and from 1e16.
std::string float_text(double value) {
    if (std::isnan(value)) return "NaN";
    if (std::isinf(value)) return value < 0 ? "-Infinity" : "Infinity";
    const double size = std::fabs(value);
    const bool is_fixed = size == 0 || (size >= 1e-4 && size < 1e16);
    const auto format = is_fixed ? std::chars_format::fixed : std::chars_format::scientific;
    char buffer[32];
    std::string text(buffer, std::to_chars(buffer, buffer + sizeof buffer, value, format).ptr);
    return is_fixed && text.find('.') == std::string::npos ? text + ".0" : text;
}

}  // namespace
