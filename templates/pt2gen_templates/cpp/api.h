/// Reads UTF-8 JSON as a `T`: any type above, or a container of such. On an error, `out`
/// is left as it was.
template <class T>
[[nodiscard]] std::optional<Error> loads(std::string_view text, T& out,
                                         Unknown unknown = Unknown::error) {
    T value = T();
    std::optional<Error> error = detail::load(text, detail::Of<T>::shape, &value, unknown);
    if (!error) out = std::move(value);
    return error;
}

/// Writes JSON, byte for byte as Python's `json.dumps` lays it out.
template <class T>
[[nodiscard]] std::string dumps(const T& value) {
    return detail::dump(detail::Of<T>::shape, &value);
}

/// An enum member's name in the schema, or "" for a value that has none.
template <class Enum, std::enable_if_t<std::is_enum_v<Enum>, int> = 0>
std::string_view name_of(Enum member) {
    return detail::member_name(detail::Of<Enum>::shape, static_cast<std::int64_t>(member));
}

/// Compares by value. The order of a dict's keys does not count.
template <class T, class = typename detail::Of<T>::Compared>
bool operator==(const T& left, const T& right) {
    return detail::equal(detail::Of<T>::shape, &left, &right);
}

template <class T, class = typename detail::Of<T>::Compared>
bool operator!=(const T& left, const T& right) {
    return !(left == right);
}
