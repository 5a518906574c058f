// ---- From JSON's scalars to the schema's ----

namespace {

// One scalar of a text. It borrows its characters.
struct Scalar {
    enum class Type { Other, Null, Bool, Int, BigInt, Float, String };

    Type type = Type::Other;
    std::int64_t whole = 0;  // Of a Bool or an Int.
    double real = 0;
    std::string_view text;  // Of a String or a BigInt.
};

enum class Fit { Yes, WrongType, TooLarge, UnknownMember };

Fit store_whole(const Scalar& scalar, std::int64_t& out) {
    out = scalar.whole;
    if (scalar.type == Scalar::Type::Int) return Fit::Yes;
    return scalar.type == Scalar::Type::BigInt ? Fit::TooLarge : Fit::WrongType;
}

Fit store_integer(const Scalar& scalar, std::int64_t& out) {
    if (scalar.type != Scalar::Type::Float) return store_whole(scalar, out);
    if (!std::isfinite(scalar.real) || std::trunc(scalar.real) != scalar.real) {
        return Fit::WrongType;
    }
    if (scalar.real < -0x1p63 || scalar.real >= 0x1p63) return Fit::TooLarge;
    out = static_cast<std::int64_t>(scalar.real);
    return Fit::Yes;
}

Fit store_float(const Scalar& scalar, double& out) {
    switch (scalar.type) {
        case Scalar::Type::Float: out = scalar.real; return Fit::Yes;
        case Scalar::Type::Int: out = static_cast<double>(scalar.whole); return Fit::Yes;
        case Scalar::Type::BigInt:
            out = to_double(scalar.text);
            return std::isfinite(out) ? Fit::Yes : Fit::WrongType;
        case Scalar::Type::String:
            out = nonfinite_named(scalar.text).value_or(0);
            return std::isfinite(out) ? Fit::WrongType : Fit::Yes;
        default: return Fit::WrongType;
    }
}

Fit store_number(const Scalar& scalar, Number& out) {
    if (scalar.type != Scalar::Type::Float) return store_whole(scalar, out.emplace<std::int64_t>());
    out = scalar.real;
    return Fit::Yes;
}

Fit store_member(const Scalar& scalar, const Shape& shape, void* out) {
    if (shape.form == Form::StringEnum) {
        if (scalar.type != Scalar::Type::String) return Fit::WrongType;
        const Member* member = find_member(shape, scalar.text);
        if (member) set_enum(out, member->value);
        return member ? Fit::Yes : Fit::UnknownMember;
    }
    if (scalar.type == Scalar::Type::BigInt) return Fit::TooLarge;
    if (scalar.type != Scalar::Type::Int) return Fit::WrongType;
    set_enum(out, scalar.whole);
    return find_member(shape, scalar.whole) ? Fit::Yes : Fit::UnknownMember;
}

// Stores the scalar as a primitive or an enum.
Fit store(const Scalar& scalar, const Shape& shape, void* out) {
    const bool is_string = scalar.type == Scalar::Type::String;
    switch (shape.form) {
        case Form::Bool:
            as<bool>(out) = scalar.whole != 0;
            return scalar.type == Scalar::Type::Bool ? Fit::Yes : Fit::WrongType;
        case Form::Int: return store_whole(scalar, as<std::int64_t>(out));
        case Form::Integer: return store_integer(scalar, as<Integer>(out).value);
        case Form::Float: return store_float(scalar, as<double>(out));
        case Form::Number: return store_number(scalar, as<Number>(out));
        case Form::String:
            if (!is_string) return Fit::WrongType;
            as<std::string>(out).assign(scalar.text);
            return Fit::Yes;
        case Form::Bytes:
            if (!is_string || has_surrogate(scalar.text)) return Fit::WrongType;
            as<Bytes>(out).assign(scalar.text);
            return Fit::Yes;
        case Form::Binary:
            return is_string && from_base64(scalar.text, as<Binary>(out)) ? Fit::Yes
                                                                          : Fit::WrongType;
        default: return store_member(scalar, shape, out);
    }
}

// What `store` would answer.
Fit try_store(const Scalar& scalar, const Shape& shape) {
    const auto into = [&](auto spare) { return store(scalar, shape, &spare); };
    switch (shape.form) {
        case Form::Bool: return into(false);
        case Form::Integer: return into(Integer());
        case Form::Float: return into(0.0);
        case Form::Number: return into(Number());
        case Form::String: return into(std::string());
        case Form::Bytes: return into(Bytes());
        case Form::Binary: return into(Binary());
        default: return into(std::int64_t());
    }
}

Scalar scalar_of(const Json& json) {
    using Type = Scalar::Type;
    if (json.get_if<std::nullptr_t>()) return {Type::Null, 0, 0, {}};
    if (const auto* flag = json.get_if<bool>()) return {Type::Bool, *flag, 0, {}};
    if (const auto* whole = json.get_if<std::int64_t>()) return {Type::Int, *whole, 0, {}};
    if (const auto* big = json.get_if<Json::BigInt>()) return {Type::BigInt, 0, 0, big->digits};
    if (const auto* real = json.get_if<double>()) return {Type::Float, 0, *real, {}};
    if (const auto* text = json.get_if<std::string>()) return {Type::String, 0, 0, *text};
    return {};
}

Json json_of(const Scalar& scalar) {
    switch (scalar.type) {
        case Scalar::Type::Bool: return {scalar.whole != 0};
        case Scalar::Type::Int: return {scalar.whole};
        case Scalar::Type::BigInt: return {Json::BigInt{std::string(scalar.text)}};
        case Scalar::Type::Float: return {scalar.real};
        case Scalar::Type::String: return {std::string(scalar.text)};
        default: return {};
    }
}

}  // namespace
