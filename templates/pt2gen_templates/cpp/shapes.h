// One parser and one writer serve every type. A shape tells them how a type is laid out.

struct Field;
struct Member;
struct Rename;

template <class T>
struct Rows {
    constexpr Rows() = default;
    template <std::size_t N>
    constexpr Rows(const T (&rows)[N]) : first(rows), count(N) {}
    constexpr const T* begin() const { return first; }
    constexpr const T* end() const { return first + count; }

    const T* first = nullptr;
    std::size_t count = 0;
};

// clang-format off
enum class Form {
    Bool, Int, Integer, Float, Number, String, Bytes, Binary, Json,
    Optional, List, Dict, Tuple,
    Struct, Union, TaggedUnion, UntaggedUnion, IntEnum, StringEnum,
};
// clang-format on

struct Shape;

struct Item {
    const Shape* shape;
    const void* value;
    std::string_view key;
};

struct Shape {
    Form form = Form::Json;
    std::string_view name;
    void (*reset)(void* value) = nullptr;

    // Containers. An optional is a list of at most one item.
    const Shape* item = nullptr;
    std::size_t (*size)(const void* container) = nullptr;
    Item (*at)(const void* container, std::size_t index) = nullptr;
    // The place for the next item, or null if a dict has the key already. The items of
    // `std::vector<bool>` have no address, so readers append to it themselves.
    void* (*add)(void* container, std::string_view key) = nullptr;
    const void* (*find)(const void* dict, std::string_view key) = nullptr;

    // The schema's own types.
    Rows<Field> fields;
    Rows<Member> members;
    Rows<Rename> renames;
    const Field* extra = nullptr;
    std::string_view tag;
};

template <class T>
constexpr Shape plain_shape(Form form, std::string_view name = {}) {
    Shape shape;
    shape.form = form;
    shape.name = name;
    shape.reset = [](void* value) { *static_cast<T*>(value) = T(); };
    return shape;
}

// Only types that JSON can hold have a shape.
template <class T>
struct Of;

// Marks a type that gets our `==`, since it has none of its own.
struct ByShape {
    using Compared = void;
};

// clang-format off
template <> struct Of<bool> { static const Shape shape; };
template <> struct Of<std::int64_t> { static const Shape shape; };
template <> struct Of<Integer> { static const Shape shape; };
template <> struct Of<double> { static const Shape shape; };
template <> struct Of<Number> { static const Shape shape; };
template <> struct Of<std::string> { static const Shape shape; };
template <> struct Of<Bytes> { static const Shape shape; };
template <> struct Of<Binary> { static const Shape shape; };
template <> struct Of<Json> : ByShape { static const Shape shape; };
// clang-format on

template <class Holder, class T>
constexpr Shape optional_shape() {
    Shape shape = plain_shape<Holder>(Form::Optional);
    shape.item = &Of<T>::shape;
    shape.size = [](const void* holder) -> std::size_t {
        return static_cast<const Holder*>(holder)->has_value();
    };
    shape.at = [](const void* holder, std::size_t) {
        return Item{&Of<T>::shape, &**static_cast<const Holder*>(holder), {}};
    };
    shape.add = [](void* holder, std::string_view) -> void* {
        return &static_cast<Holder*>(holder)->emplace();
    };
    return shape;
}

inline constexpr bool kBooleans[] = {false, true};

template <class T>
constexpr Shape list_shape() {
    using List = std::vector<T>;
    Shape shape = plain_shape<List>(Form::List);
    shape.item = &Of<T>::shape;
    shape.size = [](const void* list) { return static_cast<const List*>(list)->size(); };
    if constexpr (std::is_same_v<T, bool>) {
        shape.at = [](const void* list, std::size_t index) {
            return Item{&Of<T>::shape, &kBooleans[(*static_cast<const List*>(list))[index]], {}};
        };
    } else {
        shape.at = [](const void* list, std::size_t index) {
            return Item{&Of<T>::shape, &(*static_cast<const List*>(list)) [index], {}};
        };
        shape.add = [](void* list, std::string_view) -> void* {
            make_room(*static_cast<List*>(list));
            return &static_cast<List*>(list)->emplace_back();
        };
    }
    return shape;
}

template <class T>
constexpr Shape dict_shape() {
    Shape shape = plain_shape<Dict<T>>(Form::Dict);
    shape.item = &Of<T>::shape;
    shape.size = [](const void* dict) { return static_cast<const Dict<T>*>(dict)->size(); };
    shape.at = [](const void* dict, std::size_t index) {
        const auto& entry =
            static_cast<const Dict<T>*>(dict)->begin()[static_cast<std::ptrdiff_t>(index)];
        return Item{&Of<T>::shape, &entry.second, entry.first};
    };
    shape.add = [](void* dict, std::string_view key) -> void* {
        Dict<T>& entries = *static_cast<Dict<T>*>(dict);
        const std::size_t before = entries.size();
        T& value = entries[key];
        return entries.size() > before ? &value : nullptr;
    };
    shape.find = [](const void* dict, std::string_view key) -> const void* {
        return static_cast<const Dict<T>*>(dict)->find(key);
    };
    return shape;
}

// With no tuple, it gives only the item's shape.
template <class Tuple, std::size_t Index = 0>
Item tuple_item([[maybe_unused]] const void* tuple, [[maybe_unused]] std::size_t index) {
    if constexpr (Index < std::tuple_size_v<Tuple>) {
        if (index != Index) return tuple_item<Tuple, Index + 1>(tuple, index);
        const Shape& shape = Of<std::tuple_element_t<Index, Tuple>>::shape;
        return {&shape, tuple ? &std::get<Index>(*static_cast<const Tuple*>(tuple)) : nullptr, {}};
    } else {
        return {};
    }
}

template <class Tuple>
constexpr Shape tuple_shape() {
    Shape shape = plain_shape<Tuple>(Form::Tuple);
    shape.size = [](const void*) { return std::tuple_size_v<Tuple>; };
    shape.at = tuple_item<Tuple>;
    return shape;
}

template <class T>
struct Of<std::optional<T>> {
    static constexpr Shape shape = optional_shape<std::optional<T>, T>();
};
template <class T>
struct Of<Box<T>> : ByShape {
    static constexpr Shape shape = optional_shape<Box<T>, T>();
};
template <class T>
struct Of<std::vector<T>> {
    static constexpr Shape shape = list_shape<T>();
};
template <class T>
struct Of<Dict<T>> : ByShape {
    static constexpr Shape shape = dict_shape<T>();
};
template <class... T>
struct Of<std::tuple<T...>> {
    static constexpr Shape shape = tuple_shape<std::tuple<T...>>();
};

std::optional<Error> load(std::string_view text, const Shape& shape, void* out, Unknown unknown);
std::string dump(const Shape& shape, const void* value);
bool equal(const Shape& shape, const void* left, const void* right);
std::string_view member_name(const Shape& shape, std::int64_t value);
