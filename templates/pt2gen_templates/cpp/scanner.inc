// ---- JSON's syntax ----

namespace {

constexpr int kMaxDepth = 200;
constexpr std::size_t kMaxDigits = 4300;  // Of a whole number, as in Python.

// Each step returns false if the text does not go on as it expects.
class Scanner {
public:
    Scanner(std::string_view text, int max_depth)
        : at_(text.data()), end_(text.data() + text.size()), depth_left_(max_depth) {}

    const char* position() const { return at_; }
    bool is_too_deep() const { return depth_left_ < 0; }

    bool at_end() {
        peek();
        return at_ == end_;
    }

    // Reads any value, or checks and skips it if `out` is null. A repeated key keeps its
    // first place and its last value.
    bool any(Json* out) {
        if (peek() == '[') {
            auto* items = out ? &out->value.emplace<Json::Array>() : nullptr;
            return array([&] { return any(items ? &items->emplace_back() : nullptr); });
        }
        if (peek() == '{') {
            auto* entries = out ? &out->value.emplace<Json::Object>() : nullptr;
            return object([&] {
                std::string_view name;
                if (!key(name)) return false;
                if (!entries) return any(nullptr);
                if (entries->find(name)) is_irregular_ = true;
                return any(&(*entries)[name]);
            });
        }
        Scalar value;
        if (!scalar(value)) return false;
        if (out) *out = json_of(value);
        return true;
    }

protected:
    // The next character that is not white space, or 0 at the end. In a file as large as
    // this one, GCC would not inline these on its own.
    [[gnu::always_inline]] char peek() { return at_ != end_ && *at_ > ' ' ? *at_ : skip_space(); }

    [[gnu::always_inline]] bool take(char c) {
        if (peek() != c) return false;
        ++at_;
        return true;
    }

    // Python writes one space after each comma and colon, and none elsewhere.
    [[gnu::always_inline]] bool take_separator(char c) {
        if (!take(c)) return false;
        if (at_ != end_ && *at_ == ' ') ++at_;
        return true;
    }

    bool take_word(std::string_view word) {
        if (left() < word.size() || !has_text(at_, word)) return false;
        at_ += word.size();
        return true;
    }

    template <class Read>
    bool array(Read item) {
        return sequence('[', ']', item);
    }

    template <class Read>
    bool object(Read entry) {
        return sequence('{', '}', entry);
    }

    bool key(std::string_view& out) { return string(out) && take_separator(':'); }

    // Takes the key if it comes next and is written with no escape.
    bool take_key(std::string_view plain) {
        if (peek() != '"' || left() < plain.size() + 3) return false;
        const char* close = at_ + 1 + plain.size();
        if (close[0] != '"' || close[1] != ':') return false;
        if (!has_text(at_ + 1, plain)) return false;
        at_ = close + 1;
        return take_separator(':');
    }

    // The result lasts until the next string is read.
    bool string(std::string_view& out) {
        if (!take('"')) return false;
        prefetch(at_);
        const char* start = at_;
        const char* at = at_;
        for (; end_ - at >= std::ptrdiff_t{kWord}; at += kWord) {
            if (const std::uint32_t marks = special_marks(at)) {
                at += first_mark(marks);
                break;
            }
        }
        at_ = at;
        if (at == end_ || *at != '"') return unescape(start, out);
        out = {start, static_cast<std::size_t>(at_++ - start)};
        return true;
    }

    bool scalar(Scalar& out) {
        switch (peek()) {
            case '"': out.type = Scalar::Type::String; return string(out.text);
            case 'n': out.type = Scalar::Type::Null; return take_word("null");
            case 'f': out.type = Scalar::Type::Bool; return take_word("false");
            case 't':
                out.type = Scalar::Type::Bool;
                out.whole = 1;
                return take_word("true");
            default: return digit(out) || number(out) || nonfinite(out);
        }
    }

    const char* at_;
    const char* end_;
    int depth_left_;
    bool is_irregular_ = false;  // Only the validator can tell what the text means.

private:
    std::size_t left() const { return static_cast<std::size_t>(end_ - at_); }

    // The processor's own prefetching stops at the end of each page.
    [[gnu::always_inline]] void prefetch([[maybe_unused]] const char* at) const {
#ifdef __GNUC__
        constexpr std::ptrdiff_t ahead = 2048;
        if (end_ - at > ahead) __builtin_prefetch(at + ahead);
#endif
    }

    char skip_space() {
        for (; at_ != end_; ++at_) {
            const char c = *at_;
            if (c != ' ' && c != '\n' && c != '\r' && c != '\t') return c;
        }
        return 0;
    }

    template <class Read>
    bool sequence(char open, char close, Read& part) {
        if (!take(open)) return false;
        if (--depth_left_ < 0) {
            is_irregular_ = true;
            return false;
        }
        if (!take(close)) {
            do {
                if (!part()) return false;
            } while (take_separator(','));
            if (!take(close)) return false;
        }
        ++depth_left_;
        return true;
    }

    // Copies plain characters and the commonest escapes, of a quote or a newline, until it
    // meets anything else or nears `stop`. `to` needs room for all that lies before `stop`.
    [[gnu::always_inline]] void copy_common(const char*& at, const char* stop, char*& to) const {
        constexpr std::ptrdiff_t span = 2 * kWord;
        while (stop - at > 2 * span) {
            prefetch(at);
            const char* first = at;
            // One look serves for all the escapes of a span.
            std::uint32_t marks = special_marks(at) | special_marks(at + kWord) << kWord;
            std::memcpy(to, at, span);
            while (marks) {
                const char* mark = first + first_mark(marks);
                to += mark - at;
                at = mark;
                if (at[0] != '\\' || (at[1] != '"' && at[1] != 'n')) return;
                *to++ = at[1] == 'n' ? '\n' : '"';
                at += 2;
                marks &= ~(3 * (marks & (0 - marks)));  // Both characters are done.
                std::memcpy(to, at, span);
            }
            const char* next = std::max(at, first + span);
            to += next - at;
            at = next;
        }
    }

    // Reads the rest of a string whose characters from `start` on were plain so far.
    [[gnu::noinline]] bool unescape(const char* start, std::string_view& out) {
        auto size = static_cast<std::size_t>(at_ - start);
        constexpr std::size_t spare = 8 * kWord;
        if (scratch_.size() < size + spare) scratch_.resize(2 * (size + spare));
        std::memcpy(scratch_.data(), start, size);
        for (;;) {
            if (scratch_.size() < size + spare) scratch_.resize(2 * (size + spare));
            char* to = scratch_.data() + size;
            const char* at = at_;
            // The copy is never longer than its source, so one bound serves for both.
            copy_common(at, at + std::min(left(), scratch_.size() - size - kWord), to);
            at_ = at;
            if (at == end_) return false;
            if (*at == '"') {
                ++at_;
                out = {scratch_.data(), static_cast<std::size_t>(to - scratch_.data())};
                return true;
            }
            const char32_t code = *at == '\\' ? escape() : character();
            if (code == kInvalid) {
                at_ = at;
                return false;
            }
            size = static_cast<std::size_t>(put_code(to, code) - scratch_.data());
        }
    }

    char32_t character() {
        const char32_t code = next_code(at_, end_);
        return code < ' ' || is_surrogate(code) ? kInvalid : code;
    }

    char32_t escape() {
        if (left() < 2) return kInvalid;
        if (at_[1] == 'u') return unicode_escape();
        at_ += 2;
        switch (at_[-1]) {
            case '"': return '"';
            case '\\': return '\\';
            case '/': return '/';
            case 'b': return '\b';
            case 'f': return '\f';
            case 'n': return '\n';
            case 'r': return '\r';
            case 't': return '\t';
            default: return kInvalid;
        }
    }

    char32_t unicode_escape() {
        const char32_t high = peek_unit();
        if (high == kInvalid) return kInvalid;
        at_ += 6;
        const char32_t low = high >= 0xD800 && high <= 0xDBFF ? peek_unit() : kInvalid;
        if (low < 0xDC00 || low > 0xDFFF) return high;
        at_ += 6;
        return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
    }

    char32_t peek_unit() const {
        if (left() < 6 || at_[0] != '\\' || at_[1] != 'u') return kInvalid;
        std::uint32_t unit = 0;
        return std::from_chars(at_ + 2, at_ + 6, unit, 16).ptr == at_ + 6 ? unit : kInvalid;
    }

    // Most numbers are one digit, and end their value.
    bool digit(Scalar& out) {
        if (left() < 2 || *at_ < '0' || *at_ > '9') return false;
        if (at_[1] != ',' && at_[1] != '}') return false;
        out.type = Scalar::Type::Int;
        out.whole = *at_++ - '0';
        return true;
    }

    bool number(Scalar& out) {
        const char* at = at_;
        const auto skip = [&](char one, char other) {
            const bool is_there = at != end_ && (*at == one || *at == other);
            at += is_there;
            return is_there;
        };
        const auto digits = [&] {
            const char* first = at;
            while (at != end_ && *at >= '0' && *at <= '9') ++at;
            return static_cast<std::size_t>(at - first);
        };
        skip('-', '-');
        const std::size_t count = skip('0', '0') ? 1 : digits();
        const char* whole_end = at;
        if (count == 0 || (skip('.', '.') && !digits())) return false;
        if (skip('e', 'E')) {
            skip('+', '-');
            if (!digits()) return false;
        }
        out.text = {at_, static_cast<std::size_t>(at - at_)};
        if (at != whole_end) {
            out.type = Scalar::Type::Float;
            out.real = to_double(out.text);
        } else if (std::from_chars(at_, at, out.whole).ec == std::errc()) {
            out.type = Scalar::Type::Int;
        } else if (count <= kMaxDigits) {
            out.type = Scalar::Type::BigInt;
        } else {
            return false;
        }
        at_ = at;
        return true;
    }

    // These are not JSON, but Python writes them.
    bool nonfinite(Scalar& out) {
        for (const std::string_view word : {"Infinity", "-Infinity", "NaN"}) {
            if (!take_word(word)) continue;
            out.type = Scalar::Type::Float;
            out.real = nonfinite_named(word).value_or(0);
            return true;
        }
        return false;
    }

    std::string scratch_;
};

}  // namespace
