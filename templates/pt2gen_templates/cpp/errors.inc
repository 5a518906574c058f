// ---- The words of an error ----

namespace {

// The way back to the root, which is null.
struct Path {
    enum class Step { Field, Key, Index };

    const Path* parent;
    Step step;
    std::string_view key;
    std::size_t index = 0;
};

struct Block {
    char32_t first, last;
};

bool is_in(Rows<Block> blocks, char32_t code) {
    return std::any_of(blocks.begin(), blocks.end(), [code](const Block& block) {
        return code >= block.first && code <= block.last;
    });
}

// Without Unicode's tables, these go by whole blocks.
constexpr Block kUnprintable[] = {
    {0, 0x1F},        {0x7F, 0xA0},     {0xAD, 0xAD},        {0x61C, 0x61C},   {0x2000, 0x200F},
    {0x2028, 0x202F}, {0x205F, 0x206F}, {0x3000, 0x3000},    {0xD800, 0xF8FF}, {0xFEFF, 0xFEFF},
    {0xFFF0, 0xFFFB}, {0xFFFE, 0xFFFF}, {0x323B0, kInvalid},
};
constexpr Block kLetters[] = {
    {'A', 'Z'},     {'_', '_'},       {'a', 'z'},       {0xAA, 0xAA},
    {0xB5, 0xB5},   {0xBA, 0xBA},     {0xC0, 0xD6},     {0xD8, 0xF6},
    {0xF8, 0x1FFF}, {0x3041, 0xD7A3}, {0xF900, 0xFDFB}, {0x20000, 0x323AF},
};

std::u32string codes_of(std::string_view text) {
    std::u32string codes;
    for (const char *at = text.data(), *end = at + text.size(); at < end;) {
        codes += next_code(at, end);
    }
    return codes;
}

bool is_printable(const std::u32string& codes) {
    return std::none_of(codes.begin(), codes.end(),
                        [](char32_t code) { return is_in(kUnprintable, code); });
}

bool is_identifier(std::string_view text) {
    const std::u32string codes = codes_of(text);
    return !codes.empty() && is_in(kLetters, codes[0]) && is_printable(codes) &&
           std::all_of(codes.begin(), codes.end(), [](char32_t code) {
               return is_in(kLetters, code) || (code >= '0' && code <= '9');
           });
}

// A string as JSON: short, and with nothing that could steer a terminal.
std::string literal(std::string_view text, std::size_t width = 60) {
    std::u32string codes = codes_of(text.substr(0, 4 * width + 4));
    if (codes.size() > width) codes.replace(width - 3, codes.size(), U"...");
    const bool keeps_letters = is_printable(codes);
    std::string out = "\"";
    for (const char32_t code : codes) {
        const bool is_kept = code < 0x80 ? is_plain(static_cast<char>(code)) : keeps_letters;
        char buffer[12];
        out.append(buffer, is_kept ? put_code(buffer, code)
                                   : put_escape(buffer, code == kInvalid ? 0xFFFD : code));
    }
    return out + "\"";
}

std::string path_text(const Path* path) {
    if (!path) return "$";
    const std::string start = path_text(path->parent);
    if (path->step == Path::Step::Index) return start + "[" + std::to_string(path->index) + "]";
    if (path->step == Path::Step::Field && is_identifier(path->key)) {
        return start + "." + std::string(path->key);
    }
    return start + "[" + literal(path->key, 200) + "]";
}

std::string shape_text(const Shape& shape) {
    switch (shape.form) {
        case Form::Optional: return "Optional[" + shape_text(*shape.item) + "]";
        case Form::List: return "List[" + shape_text(*shape.item) + "]";
        case Form::Dict: return "Dict[str, " + shape_text(*shape.item) + "]";
        case Form::Tuple: {
            std::string items;
            for (std::size_t index = 0; index < shape.size(nullptr); ++index) {
                items += (index ? ", " : "") + shape_text(*shape.at(nullptr, index).shape);
            }
            return "Tuple[" + (items.empty() ? "()" : items) + "]";
        }
        default: return std::string(shape.name);
    }
}

std::string scalar_text(const Json& json) {
    if (const auto* text = json.get_if<std::string>()) return literal(*text);
    const std::string text = dumps(json);
    return text.size() > 60 ? text.substr(0, 57) + "..." : text;
}

std::string describe(const Json& json) {
    switch (scalar_of(json).type) {
        case Scalar::Type::Other: return json.get_if<Json::Array>() ? "list" : "dict";
        case Scalar::Type::Int:
        case Scalar::Type::BigInt: return "int " + scalar_text(json);
        case Scalar::Type::Float: return "float " + scalar_text(json);
        case Scalar::Type::String: return "str " + scalar_text(json);
        default: return scalar_text(json);
    }
}

Error error_at(const Path* path, const std::string& expected, const std::string& found) {
    return {path_text(path), "expected " + expected + ", found " + found};
}

Error too_deep(const Path* path) {
    const std::string limit = "nesting of at most " + std::to_string(kMaxDepth) + " levels";
    return error_at(path, limit, "deeper nesting");
}

Error syntax_error(std::string_view text, std::size_t offset) {
    const std::string_view start = text.substr(0, 2);
    if (text.substr(0, 4) == "PK\3\4") {
        return error_at(nullptr, "JSON", "a zip archive; pass the JSON member inside it");
    }
    if (start == "\xFF\xFE" || start == "\xFE\xFF" || start.find('\0') != std::string_view::npos) {
        return error_at(nullptr, "UTF-8 text", "what looks like UTF-16 or UTF-32");
    }
    const std::string_view before = text.substr(0, offset);
    const std::string_view rest = text.substr(offset);
    const std::size_t line_start = before.rfind('\n') + 1;
    const std::string place = " at line " +
                              std::to_string(std::count(before.begin(), before.end(), '\n') + 1) +
                              ", column " + std::to_string(offset - line_start + 1);
    if (rest.empty()) return error_at(nullptr, "JSON", "the end of the text" + place);
    const char32_t code = codes_of(rest.substr(0, 4))[0];
    if (code == kInvalid || is_surrogate(code)) {
        return error_at(nullptr, "UTF-8 text", "a byte that is none" + place);
    }
    return error_at(nullptr, "JSON", literal(rest, 20) + place);
}

}  // namespace
