/// Why a text was refused.
struct Error {
    std::string path;     ///< Such as `$.nodes[3].target`.
    std::string message;  ///< Such as `expected str, found int 5`.
};

/// What `loads` does with fields and variants that the schema lacks.
enum class Unknown {
    error,
    skip,  ///< A field is dropped. A variant is set aside in its union's `unknown()`.
};

namespace detail {

// A long vector grows fourfold: room that is never written costs little, and moving costs much.
template <class Vector>
void make_room(Vector& items) {
    if (items.size() >= 256 && items.size() == items.capacity()) items.reserve(4 * items.size());
}

}  // namespace detail

/// The entries of a JSON object, in their order. Looking a key up takes constant time.
template <class T>
class Dict {
public:
    /// Do not change a key through an iterator.
    using value_type = std::pair<std::string, T>;

    Dict() = default;
    Dict(std::initializer_list<value_type> entries) {
        for (const value_type& entry : entries) (*this)[entry.first] = entry.second;
    }

    bool empty() const { return entries_.empty(); }
    std::size_t size() const { return entries_.size(); }
    auto begin() { return entries_.begin(); }
    auto begin() const { return entries_.begin(); }
    auto end() { return entries_.end(); }
    auto end() const { return entries_.end(); }

    /// The key's value, or null.
    T* find(std::string_view key) {
        const std::size_t at = position(key);
        return at < size() ? &entries_[at].second : nullptr;
    }
    const T* find(std::string_view key) const {
        const std::size_t at = position(key);
        return at < size() ? &entries_[at].second : nullptr;
    }

    /// The key's value. A new key goes last.
    T& operator[](std::string_view key) {
        const std::uint32_t hash = hash_of(key);
        const std::size_t known = position(key, hash);
        if (known < size()) return entries_[known].second;
        if (entries_.empty()) entries_.reserve(4);
        std::string own(key);  // The key may lie in an entry that is about to move.
        detail::make_room(entries_);
        entries_.emplace_back(std::move(own), T());
        if (slots_.empty()) {
            reindex();
        } else {
            if (size() * 2 > slots_.size()) grow();
            place({hash, static_cast<std::uint32_t>(size())});
        }
        return entries_.back().second;
    }

    /// Whether the key was there. This takes linear time.
    bool erase(std::string_view key) {
        const std::size_t at = position(key);
        if (at == size()) return false;
        entries_.erase(begin() + static_cast<std::ptrdiff_t>(at));
        reindex();
        return true;
    }

private:
    // With the hash at hand, few lookups touch an entry, and growing touches none.
    struct Slot {
        std::uint32_t hash;
        std::uint32_t number;  // The entry's position plus one, or 0 if the slot is free.
    };
    using Slots = std::vector<Slot>;

    // A dict without slots needs no hash.
    std::uint32_t hash_of(std::string_view key) const {
        if (slots_.empty()) return 0;
        return static_cast<std::uint32_t>(std::hash<std::string_view>()(key));
    }

    std::size_t position(std::string_view key) const { return position(key, hash_of(key)); }

    std::size_t position(std::string_view key, std::uint32_t hash) const {
        if (slots_.empty()) {
            std::size_t at = 0;
            while (at < size() && entries_[at].first != key) ++at;
            return at;
        }
        const std::size_t mask = slots_.size() - 1;
        for (std::size_t at = hash & mask; slots_[at].number; at = (at + 1) & mask) {
            const std::size_t entry = slots_[at].number - 1;
            if (slots_[at].hash == hash && entries_[entry].first == key) return entry;
        }
        return size();
    }

    void place(Slot slot) {
        const std::size_t mask = slots_.size() - 1;
        std::size_t at = slot.hash & mask;
        while (slots_[at].number) at = (at + 1) & mask;
        slots_[at] = slot;
    }

    void grow() {
        for (const Slot& slot : std::exchange(slots_, Slots(4 * slots_.size()))) {
            if (slot.number) place(slot);
        }
    }

    void reindex() {
        slots_.clear();
        if (size() <= 8) return;  // A search is quicker.
        std::size_t count = 32;
        while (count < size() * 3) count *= 2;
        slots_.resize(count);
        std::uint32_t number = 0;
        for (const value_type& entry : entries_) place({hash_of(entry.first), ++number});
    }

    std::vector<value_type> entries_;
    Slots slots_;
};

/// Like `std::optional`, but on the heap, for a struct that may contain itself.
template <class T>
class Box {
public:
    Box() = default;
    Box(std::nullopt_t) {}
    template <class U, std::enable_if_t<std::is_same_v<std::decay_t<U>, T>, int> = 0>
    Box(U&& value) : value_(new T(std::forward<U>(value))) {}
    Box(const Box& other) : value_(other ? new T(*other) : nullptr) {}
    Box(Box&& other) noexcept : value_(std::exchange(other.value_, nullptr)) {}
    Box& operator=(Box other) noexcept {
        std::swap(value_, other.value_);
        return *this;
    }
    ~Box() { delete value_; }

    bool has_value() const { return value_ != nullptr; }
    explicit operator bool() const { return has_value(); }
    T& operator*() { return *value_; }
    const T& operator*() const { return *value_; }
    T* operator->() { return value_; }
    const T* operator->() const { return value_; }
    T& emplace() { return *(*this = T()); }
    void reset() { *this = Box(); }

private:
    T* value_ = nullptr;
};

/// The schema's `bytes`: UTF-8 text. Unlike a `str`, it holds no lone surrogate.
struct Bytes : std::string {
    using std::string::string;
    Bytes() = default;
    Bytes(std::string text) : std::string(std::move(text)) {}
};

/// The schema's `base64`, decoded.
using Binary = std::vector<std::uint8_t>;

/// The schema's `integer`, which JSON may also write as `1.0`.
struct Integer {
    Integer(std::int64_t number = 0) : value(number) {}
    operator std::int64_t() const { return value; }

    std::int64_t value;
};

/// The schema's `number`: whichever of the two was read.
using Number = std::variant<std::int64_t, double>;

/// The schema's `Any`.
struct Json {
    /// A whole number of more than 64 bits.
    struct BigInt {
        std::string digits;
    };
    using Array = std::vector<Json>;
    using Object = Dict<Json>;

    /// The value if it is a `T`, or null.
    template <class T>
    const T* get_if() const {
        return std::get_if<T>(&value);
    }

    std::variant<std::nullptr_t, bool, std::int64_t, BigInt, double, std::string, Array, Object>
        value;
};

/// A variant that `Unknown::skip` set aside. `dumps` writes it back.
struct UnknownVariant {
    std::string name;  ///< Empty in an untagged union.
    Json value;
};

namespace detail {

struct Lifecycle;

// A union's one variant. A small one lies inside, and any other on the heap, so a union
// needs none of its types to be complete, and a rare large variant costs the rest nothing.
class Slot {
public:
    static constexpr int kUnknown = -1;
    static constexpr std::size_t kCapacity = sizeof(std::string);

    // Converts to the pointer that an accessor returns.
    template <class Void>
    struct Pointer {
        template <class T>
        operator T*() const {
            return static_cast<T*>(address);
        }
        Void* address;
    };

    Slot() = default;
    Slot(const Slot& other);
    Slot(Slot&& other) noexcept { take(other); }
    Slot& operator=(Slot other) noexcept;
    ~Slot() { clear(); }

    int index() const { return index_; }
    const void* data() const { return is_inside_ ? storage_.inside : storage_.outside; }
    void* data() { return is_inside_ ? storage_.inside : storage_.outside; }

    template <class Kind>
    Pointer<const void> get(Kind kind) const {
        return {static_cast<int>(kind) == index_ ? data() : nullptr};
    }
    template <class Kind>
    Pointer<void> get(Kind kind) {
        return {static_cast<int>(kind) == index_ ? data() : nullptr};
    }

    // Holds a new value of that type, and returns its address.
    void* emplace(int index, const Lifecycle& type);

private:
    void take(Slot& other) noexcept;
    void clear() noexcept;

    union {
        void* outside;
        alignas(std::int64_t) unsigned char inside[kCapacity];
    } storage_ = {nullptr};
    const Lifecycle* type_ = nullptr;
    int index_ = kUnknown;
    bool is_inside_ = false;
};

}  // namespace detail
