// ---- The rows that describe the schema's types ----

// How a slot makes, copies and ends a value whose type it does not know.
struct Lifecycle {
    bool fits_inside;
    void* (*create)(void* inside);
    void* (*copy)(void* inside, const void* from);
    void (*relocate)(void* inside, void* from);
    void (*destroy)(void* value);
};

enum class Presence { Required, Defaulted, MayBeAbsent };

// A struct's field, or a union's variant.
struct Field {
    std::string_view key;
    bool is_plain;  // JSON writes the key with no escape.
    const Shape* shape;
    Presence presence;
    void* (*in)(void* owner);    // Of a field.
    const Lifecycle* lifecycle;  // Of a variant.
};

// A string enum's members count up from 0, and `text` stands for each in JSON.
struct Member {
    std::string_view name;
    std::int64_t value;
    std::string_view text = {};
};

// An earlier key, tag or string, and the index of the row that now has its place.
struct Rename {
    std::string_view earlier;
    std::size_t index;
};

namespace {

template <class T>
constexpr Lifecycle make_lifecycle() {
    if constexpr (sizeof(T) <= Slot::kCapacity && std::is_nothrow_move_constructible_v<T>) {
        return {
            true,
            [](void* at) -> void* { return new (at) T(); },
            [](void* at, const void* from) -> void* {
                return new (at) T(*static_cast<const T*>(from));
            },
            [](void* at, void* from) {
                new (at) T(std::move(*static_cast<T*>(from)));
                static_cast<T*>(from)->~T();
            },
            [](void* value) { static_cast<T*>(value)->~T(); },
        };
    } else {
        return {
            false,
            [](void*) -> void* { return new T(); },
            [](void*, const void* from) -> void* { return new T(*static_cast<const T*>(from)); },
            nullptr,
            [](void* value) { delete static_cast<T*>(value); },
        };
    }
}

template <class T>
constexpr Lifecycle kLifecycle = make_lifecycle<T>();

// Whether JSON holds the character as it is, when it is written in ASCII.
constexpr bool is_plain(char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; }

constexpr bool is_plain(std::string_view text) {
    for (const char c : text) {
        if (!is_plain(c)) return false;
    }
    return true;
}

template <auto Pointer, class Owner, class T>
constexpr Field field_row(std::string_view key, Presence presence, T Owner::*) {
    const auto in = [](void* owner) -> void* { return &(static_cast<Owner*>(owner)->*Pointer); };
    return {key, is_plain(key), &Of<T>::shape, presence, in, nullptr};
}

template <auto Pointer>
constexpr Field required(std::string_view key) {
    return field_row<Pointer>(key, Presence::Required, Pointer);
}

template <auto Pointer>
constexpr Field defaulted(std::string_view key) {
    return field_row<Pointer>(key, Presence::Defaulted, Pointer);
}

template <auto Pointer>
constexpr Field may_be_absent(std::string_view key) {
    return field_row<Pointer>(key, Presence::MayBeAbsent, Pointer);
}

template <class T>
constexpr Field variant(std::string_view key) {
    return {key, is_plain(key), &Of<T>::shape, Presence::Required, nullptr, &kLifecycle<T>};
}

template <class T>
constexpr Shape struct_shape(std::string_view name, Rows<Field> fields, Rows<Rename> renames = {},
                             const Field* extra = nullptr) {
    Shape shape = plain_shape<T>(Form::Struct, name);
    shape.fields = fields;
    shape.renames = renames;
    shape.extra = extra;
    return shape;
}

template <class T, Form form = Form::Union>
constexpr Shape union_shape(std::string_view name, Rows<Field> variants, Rows<Rename> renames = {},
                            std::string_view tag = {}) {
    static_assert(std::is_standard_layout_v<T>, "a union's address must be that of its slot");
    Shape shape = plain_shape<T>(form, name);
    shape.fields = variants;
    shape.renames = renames;
    shape.tag = tag;
    return shape;
}

template <class T, Form form = Form::IntEnum>
constexpr Shape enum_shape(std::string_view name, Rows<Member> members, Rows<Rename> renames = {}) {
    Shape shape = plain_shape<T>(form, name);
    shape.members = members;
    shape.renames = renames;
    return shape;
}

template <class T>
T& as(void* value) {
    return *static_cast<T*>(value);
}

template <class T>
const T& as(const void* value) {
    return *static_cast<const T*>(value);
}

// Moves the value into a new union.
template <class Union, class T>
Union holding(typename Union::Kind kind, T& value) {
    Union out;
    as<T>(as<Slot>(&out).emplace(static_cast<int>(kind), kLifecycle<T>)) = std::move(value);
    return out;
}

std::size_t index_of(const Shape& owner, const Field& field) {
    return static_cast<std::size_t>(&field - owner.fields.first);
}

// For a text as short as a key, this is quicker than a call of `memcmp`.
[[gnu::always_inline]] inline bool has_text(const char* at, std::string_view text) {
    if (text.size() < 4) return std::string_view(at, text.size()) == text;
    const std::size_t last = text.size() - 4;
    for (std::size_t start = 0; start < last; start += 4) {
        if (std::memcmp(at + start, text.data() + start, 4) != 0) return false;
    }
    return std::memcmp(at + last, text.data() + last, 4) == 0;
}

[[gnu::always_inline]] inline const Field* find_field(const Shape& owner, std::string_view key) {
    for (const Field& field : owner.fields) {
        if (field.key.size() == key.size() && has_text(key.data(), field.key)) return &field;
    }
    for (const Rename& rename : owner.renames) {
        if (rename.earlier == key) return owner.fields.first + rename.index;
    }
    return nullptr;
}

const Member* find_member(const Shape& owner, std::int64_t value) {
    for (const Member& member : owner.members) {
        if (member.value == value) return &member;
    }
    return nullptr;
}

const Member* find_member(const Shape& owner, std::string_view text) {
    for (const Member& member : owner.members) {
        if (member.text == text) return &member;
    }
    for (const Rename& rename : owner.renames) {
        if (rename.earlier == text) return owner.members.first + rename.index;
    }
    return nullptr;
}

// Every enum is based on `std::int64_t`, but may not be accessed as one.
std::int64_t get_enum(const void* member) {
    std::int64_t value = 0;
    std::memcpy(&value, member, sizeof value);
    return value;
}

void set_enum(void* member, std::int64_t value) { std::memcpy(member, &value, sizeof value); }

const void* value_of(const Field& field, const void* owner) {
    return field.in(const_cast<void*>(owner));
}

// What JSON holds for a field that is present.
const Shape& held_shape(const Field& field) {
    return field.presence == Presence::MayBeAbsent ? *field.shape->item : *field.shape;
}

// The place to read a field into, cleared of its default.
[[gnu::always_inline]] inline void* open_field(const Field& field, void* owner) {
    void* value = field.in(owner);
    if (field.presence == Presence::Defaulted) field.shape->reset(value);
    return field.presence == Presence::MayBeAbsent ? field.shape->add(value, {}) : value;
}

void* open_variant(const Shape& owner, const Field& field, void* slot) {
    return as<Slot>(slot).emplace(static_cast<int>(index_of(owner, field)), *field.lifecycle);
}

UnknownVariant& open_unknown(void* slot, std::string_view name) {
    void* held = as<Slot>(slot).emplace(Slot::kUnknown, kLifecycle<UnknownVariant>);
    as<UnknownVariant>(held).name = name;
    return as<UnknownVariant>(held);
}

}  // namespace

const Shape Of<bool>::shape = plain_shape<bool>(Form::Bool, "bool");
const Shape Of<std::int64_t>::shape = plain_shape<std::int64_t>(Form::Int, "int");
const Shape Of<Integer>::shape = plain_shape<Integer>(Form::Integer, "integer");
const Shape Of<double>::shape = plain_shape<double>(Form::Float, "float");
const Shape Of<Number>::shape = plain_shape<Number>(Form::Number, "number");
const Shape Of<std::string>::shape = plain_shape<std::string>(Form::String, "str");
const Shape Of<Bytes>::shape = plain_shape<Bytes>(Form::Bytes, "bytes");
const Shape Of<Binary>::shape = plain_shape<Binary>(Form::Binary, "base64");
const Shape Of<Json>::shape = plain_shape<Json>(Form::Json, "Any");

std::string_view member_name(const Shape& shape, std::int64_t value) {
    const Member* member = find_member(shape, value);
    return member ? member->name : std::string_view();
}
