// ---- Writing ----

namespace {

// Writes a character that is not plain, in at most 12 of ASCII's.
char* put_escape(char* out, char32_t code) {
    if (code > 0xFFFF) {
        out = put_escape(out, 0xD800 + ((code - 0x10000) >> 10));
        return put_escape(out, 0xDC00 + (code & 0x3FF));
    }
    *out++ = '\\';
    switch (code) {
        case '"': *out++ = '"'; return out;
        case '\\': *out++ = '\\'; return out;
        case '\b': *out++ = 'b'; return out;
        case '\f': *out++ = 'f'; return out;
        case '\n': *out++ = 'n'; return out;
        case '\r': *out++ = 'r'; return out;
        case '\t': *out++ = 't'; return out;
        default: *out++ = 'u';
    }
    for (int shift = 12; shift >= 0; shift -= 4) *out++ = "0123456789abcdef"[code >> shift & 15];
    return out;
}

class Writer {
public:
    std::string document(const Shape& shape, const void* value) {
        write(shape, value);
        flush();
        return std::move(text_);
    }

private:
    void write(const Shape& shape, const void* value) {
        switch (shape.form) {
            case Form::Bool: return put(as<bool>(value) ? "true" : "false");
            case Form::Int: return write_int(as<std::int64_t>(value));
            case Form::Integer: return write_int(as<Integer>(value));
            case Form::Float: return write_float(as<double>(value));
            case Form::Number: return write_number(as<Number>(value));
            case Form::String: return write_string(as<std::string>(value));
            case Form::Bytes: return write_string(as<Bytes>(value));
            case Form::Binary: return write_string(to_base64(as<Binary>(value)));
            case Form::Json: return write_json(as<Json>(value));
            case Form::Optional:
                return shape.size(value) ? write(*shape.item, shape.at(value, 0).value)
                                         : put("null");
            case Form::List:
            case Form::Tuple: return write_items(shape, value);
            case Form::Dict:
            case Form::Struct:
                put("{");
                write_entries(shape, value, true);
                return put("}");
            case Form::Union:
            case Form::TaggedUnion:
            case Form::UntaggedUnion: return write_union(shape, as<Slot>(value));
            case Form::IntEnum: return write_int(get_enum(value));
            case Form::StringEnum: {
                const Member* member = find_member(shape, get_enum(value));
                return member ? write_string(member->text) : put("null");
            }
        }
    }

    void write_int(std::int64_t value) {
        if (room() < 24) flush();
        at_ = std::to_chars(at_, at_ + 24, value).ptr;
    }

    void write_float(double value) {
        if (!std::isfinite(value)) return write_string(float_text(value));
        put(float_text(value));
    }

    void write_number(const Number& value) {
        if (const auto* real = std::get_if<double>(&value)) put(float_text(*real));
        if (const auto* whole = std::get_if<std::int64_t>(&value)) write_int(*whole);
    }

    // A byte that is not UTF-8 becomes U+FFFD.
    void write_string(std::string_view text) {
        put("\"");
        const char* from = text.data();
        const char* end = from + text.size();
        char* to = at_;
        while (from != end) {
            if (buffer_ + sizeof buffer_ - to < 32) {
                at_ = to;
                flush();
                to = at_;
            }
            if (end - from >= std::ptrdiff_t{kWord}) {
                std::memcpy(to, from, kWord);
                const std::uint32_t marks = special_marks(from);
                if (!marks) {
                    from += kWord;
                    to += kWord;
                    continue;
                }
                from += first_mark(marks);
                to += first_mark(marks);
            } else {
                while (from != end && is_plain(*from)) *to++ = *from++;
                if (from == end) break;
            }
            const char32_t code = *from & 0x80 ? next_code(from, end) : char32_t(*from++);
            to = put_escape(to, code == kInvalid ? 0xFFFD : code);
        }
        at_ = to;
        put("\"");
    }

    void write_json(const Json& json) {
        if (const auto* items = json.get_if<Json::Array>()) {
            return write(Of<Json::Array>::shape, items);
        }
        if (const auto* entries = json.get_if<Json::Object>()) {
            return write(Of<Json::Object>::shape, entries);
        }
        const Scalar scalar = scalar_of(json);
        switch (scalar.type) {
            case Scalar::Type::Bool: return put(scalar.whole ? "true" : "false");
            case Scalar::Type::Int: return write_int(scalar.whole);
            case Scalar::Type::BigInt: return put(scalar.text);
            case Scalar::Type::Float: return put(float_text(scalar.real));
            case Scalar::Type::String: return write_string(scalar.text);
            default: return put("null");
        }
    }

    void write_items(const Shape& shape, const void* list) {
        put("[");
        for (std::size_t index = 0, size = shape.size(list); index < size; ++index) {
            if (index) put(", ");
            const Item item = shape.at(list, index);
            write(*item.shape, item.value);
        }
        put("]");
    }

    void write_key(const Field& field) {
        if (!field.is_plain) {
            write_string(field.key);
            return put(": ");
        }
        put("\"");
        put(field.key);
        put("\": ");
    }

    void write_entry(std::string_view key, const Shape& shape, const void* value, bool is_first) {
        if (!is_first) put(", ");
        write_string(key);
        put(": ");
        write(shape, value);
    }

    // What stands between the braces of a dict or a struct.
    void write_entries(const Shape& shape, const void* owner, bool is_first) {
        if (shape.form == Form::Dict) {
            for (std::size_t index = 0, size = shape.size(owner); index < size; ++index) {
                const Item item = shape.at(owner, index);
                write_entry(item.key, *item.shape, item.value, std::exchange(is_first, false));
            }
            return;
        }
        for (const Field& field : shape.fields) {
            const void* value = value_of(field, owner);
            if (field.presence == Presence::MayBeAbsent && !field.shape->size(value)) continue;
            if (!std::exchange(is_first, false)) put(", ");
            write_key(field);
            write(*field.shape, value);
        }
        if (shape.extra)
            write_entries(*shape.extra->shape, value_of(*shape.extra, owner), is_first);
    }

    void write_union(const Shape& shape, const Slot& slot) {
        if (!slot.data()) return put("null");
        Item held;
        if (slot.index() != Slot::kUnknown) {
            const Field& field = shape.fields.first[slot.index()];
            held = {field.shape, slot.data(), field.key};
        } else {
            const auto& unknown = as<UnknownVariant>(slot.data());
            const auto* entries = unknown.value.get_if<Json::Object>();
            held = entries ? Item{&Of<Json::Object>::shape, entries, unknown.name}
                           : Item{&Of<Json>::shape, &unknown.value, unknown.name};
        }
        if (shape.form == Form::UntaggedUnion) return write(*held.shape, held.value);
        put("{");
        if (shape.form == Form::Union) {
            write_entry(held.key, *held.shape, held.value, true);
        } else {
            write_string(shape.tag);
            put(": ");
            write_string(held.key);
            if (held.shape->form != Form::Json) write_entries(*held.shape, held.value, false);
        }
        put("}");
    }

    [[gnu::always_inline]] void put(std::string_view text) {
        if (text.size() > room()) return flush(text);
        std::memcpy(at_, text.data(), text.size());
        at_ += text.size();
    }

    std::size_t room() const { return static_cast<std::size_t>(buffer_ + sizeof buffer_ - at_); }

    [[gnu::noinline]] void flush(std::string_view more = {}) {
        const auto size = static_cast<std::size_t>(at_ - buffer_);
        // Room that is never written costs little, and copying a long text costs much.
        if (!text_.empty() && text_.capacity() - text_.size() < size + more.size()) {
            text_.reserve(4 * text_.capacity());
        }
        text_.append(buffer_, size).append(more);
        at_ = buffer_;
    }

    std::string text_;
    char buffer_[4096];
    char* at_ = buffer_;
};

}  // namespace

std::string dump(const Shape& shape, const void* value) {
    Writer writer;
    return writer.document(shape, value);
}
