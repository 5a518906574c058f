// ---- Holding and comparing values ----

Slot::Slot(const Slot& other) : type_(other.type_), index_(other.index_) {
    if (!type_) return;
    void* value = type_->copy(storage_.inside, other.data());
    is_inside_ = type_->fits_inside;
    if (!is_inside_) storage_.outside = value;
}

Slot& Slot::operator=(Slot other) noexcept {
    clear();
    take(other);
    return *this;
}

void* Slot::emplace(int index, const Lifecycle& type) {
    clear();
    void* value = type.create(storage_.inside);
    type_ = &type;
    index_ = index;
    is_inside_ = type.fits_inside;
    if (!is_inside_) storage_.outside = value;
    return value;
}

void Slot::take(Slot& other) noexcept {
    type_ = std::exchange(other.type_, nullptr);
    index_ = std::exchange(other.index_, kUnknown);
    is_inside_ = std::exchange(other.is_inside_, false);
    if (is_inside_) {
        type_->relocate(storage_.inside, other.storage_.inside);
    } else {
        storage_.outside = other.storage_.outside;
    }
    other.storage_.outside = nullptr;
}

void Slot::clear() noexcept {
    if (!type_) return;
    type_->destroy(data());
    storage_.outside = nullptr;
    type_ = nullptr;
    index_ = kUnknown;
    is_inside_ = false;
}

namespace {

template <class T>
bool same(const void* left, const void* right) {
    return as<T>(left) == as<T>(right);
}

bool same_json(const Json& left, const Json& right) {
    if (left.value.index() != right.value.index()) return false;
    if (const auto* items = left.get_if<Json::Array>()) {
        return equal(Of<Json::Array>::shape, items, right.get_if<Json::Array>());
    }
    if (const auto* entries = left.get_if<Json::Object>()) {
        return equal(Of<Json::Object>::shape, entries, right.get_if<Json::Object>());
    }
    if (const auto* number = left.get_if<double>()) return *number == *right.get_if<double>();
    return dumps(left) == dumps(right);
}

bool same_items(const Shape& shape, const void* left, const void* right) {
    const std::size_t size = shape.size(left);
    if (size != shape.size(right)) return false;
    for (std::size_t index = 0; index < size; ++index) {
        const Item item = shape.at(left, index);
        const void* other = shape.find ? shape.find(right, item.key) : shape.at(right, index).value;
        if (!other || !equal(*item.shape, item.value, other)) return false;
    }
    return true;
}

bool same_fields(const Shape& shape, const void* left, const void* right) {
    const auto agrees = [&](const Field& field) {
        return equal(*field.shape, value_of(field, left), value_of(field, right));
    };
    for (const Field& field : shape.fields) {
        if (!agrees(field)) return false;
    }
    return !shape.extra || agrees(*shape.extra);
}

bool same_variant(const Shape& shape, const Slot& left, const Slot& right) {
    if (left.index() != right.index()) return false;
    if (!left.data() || !right.data()) return left.data() == right.data();
    if (left.index() != Slot::kUnknown) {
        return equal(*shape.fields.first[left.index()].shape, left.data(), right.data());
    }
    const auto& one = as<UnknownVariant>(left.data());
    const auto& other = as<UnknownVariant>(right.data());
    return one.name == other.name && same_json(one.value, other.value);
}

}  // namespace

bool equal(const Shape& shape, const void* left, const void* right) {
    switch (shape.form) {
        case Form::Bool: return same<bool>(left, right);
        case Form::Int: return same<std::int64_t>(left, right);
        case Form::Integer: return same<Integer>(left, right);
        case Form::Float: return same<double>(left, right);
        case Form::Number: return same<Number>(left, right);
        case Form::String: return same<std::string>(left, right);
        case Form::Bytes: return same<Bytes>(left, right);
        case Form::Binary: return same<Binary>(left, right);
        case Form::Json: return same_json(as<Json>(left), as<Json>(right));
        case Form::Optional:
        case Form::List:
        case Form::Dict:
        case Form::Tuple: return same_items(shape, left, right);
        case Form::Struct: return same_fields(shape, left, right);
        case Form::Union:
        case Form::TaggedUnion:
        case Form::UntaggedUnion: return same_variant(shape, as<Slot>(left), as<Slot>(right));
        case Form::IntEnum:
        case Form::StringEnum: return get_enum(left) == get_enum(right);
    }
    return false;
}
