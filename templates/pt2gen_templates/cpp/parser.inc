// ---- Reading in one pass ----

namespace {

// Which fields of one struct were read. Few structs have more than 64.
class Seen {
public:
    bool has(std::size_t index) const {
        if (index < 64) return first_ >> index & 1;
        return index < rest_.size() && rest_[index];
    }

    void add(std::size_t index) {
        if (index < 64) {
            first_ |= std::uint64_t{1} << index;
            return;
        }
        if (rest_.size() <= index) rest_.resize(index + 1);
        rest_[index] = true;
    }

private:
    std::uint64_t first_ = 0;
    std::vector<bool> rest_;
};

// Takes only text that fits and repeats no key, and does not say what is wrong with the
// rest. That is the validator's work.
class Parser : Scanner {
public:
    Parser(std::string_view text, Unknown unknown)
        : Scanner(text, kMaxDepth), skips_(unknown == Unknown::skip) {}

    bool document(const Shape& shape, void* out) {
        return read(shape, out) && at_end() && !is_irregular_;
    }

private:
    // `out` is a newly made value.
    bool read(const Shape& shape, void* out) {
        switch (shape.form) {
            case Form::String: return read_string(as<std::string>(out));
            case Form::Json: return any(&as<Json>(out));
            case Form::Optional:
                return peek() == 'n' ? take_word("null") : read(*shape.item, shape.add(out, {}));
            case Form::List: return read_list(shape, out);
            case Form::Dict: return read_dict(shape, out);
            case Form::Tuple: return read_tuple(shape, out);
            case Form::Struct: return read_struct(shape, out, nullptr);
            case Form::Union: return read_union(shape, out);
            case Form::TaggedUnion: return read_tagged(shape, out);
            case Form::UntaggedUnion: return read_untagged(shape, out);
            default: return read_scalar(shape, out);
        }
    }

    bool irregular() {
        is_irregular_ = true;
        return false;
    }

    // An untagged union's variant must fit whole. The validator weighs those that do not.
    bool may_skip() const { return skips_ && trials_ == 0; }

    bool read_string(std::string& out) {
        std::string_view text;
        if (!string(text)) return false;
        out.append(text);
        return true;
    }

    bool read_scalar(const Shape& shape, void* out) {
        Scalar value;
        return scalar(value) && store(value, shape, out) == Fit::Yes;
    }

    bool read_list(const Shape& shape, void* out) {
        return array([&] {
            if (shape.add) return read(*shape.item, shape.add(out, {}));
            bool flag = false;
            const bool is_read = read_scalar(*shape.item, &flag);
            as<std::vector<bool>>(out).push_back(flag);
            return is_read;
        });
    }

    bool read_entry(const Shape& shape, void* out, std::string_view name) {
        void* value = shape.add(out, name);
        return value ? read(*shape.item, value) : irregular();
    }

    bool read_dict(const Shape& shape, void* out) {
        return object([&] {
            std::string_view name;
            return key(name) && read_entry(shape, out, name);
        });
    }

    bool read_tuple(const Shape& shape, void* out) {
        std::size_t count = 0;
        const auto item = [&] {
            const Item next = shape.at(out, count++);
            return next.shape && read(*next.shape, const_cast<void*>(next.value));
        };
        return array(item) && count == shape.size(out);
    }

    // As the variant of a tagged union, the struct has that union's tag among its keys.
    bool read_struct(const Shape& shape, void* out, const Shape* tagged) {
        Seen seen;
        std::size_t count = 0;
        bool has_tag = false;
        const Field* next = shape.fields.begin();
        const auto entry = [&] {
            const Field* field = next;
            if (next == shape.fields.end() || !next->is_plain || !take_key(next->key)) {
                std::string_view name;
                if (!key(name)) return false;
                if (tagged && name == tagged->tag) {
                    return std::exchange(has_tag, true) ? irregular() : any(nullptr);
                }
                field = find_field(shape, name);
                if (!field && shape.extra) {
                    return read_entry(*shape.extra->shape, shape.extra->in(out), name);
                }
                if (!field) return may_skip() && any(nullptr);
            }
            if (seen.has(index_of(shape, *field))) return irregular();
            seen.add(index_of(shape, *field));
            ++count;
            next = field + 1;
            return read(held_shape(*field), open_field(*field, out));
        };
        if (!object(entry)) return false;
        if (count == shape.fields.count) return true;
        return std::all_of(shape.fields.begin(), shape.fields.end(), [&](const Field& field) {
            return field.presence != Presence::Required || seen.has(index_of(shape, field));
        });
    }

    bool read_union(const Shape& shape, void* out) {
        bool is_read = false;
        const auto entry = [&] {
            std::string_view name;
            if (std::exchange(is_read, true) || !key(name)) return false;
            const Field* field = find_field(shape, name);
            if (!field) return may_skip() && any(&open_unknown(out, name).value);
            return read(*field->shape, open_variant(shape, *field, out));
        };
        return object(entry) && is_read;
    }

    bool read_tagged(const Shape& shape, void* out) {
        const char* start = at_;
        const int depth_left = depth_left_;
        std::string_view name;
        bool is_found = false;
        object([&] {
            if (!key(name)) return false;
            if (name != shape.tag) return any(nullptr);
            is_found = string(name);
            return false;
        });
        if (!is_found) return false;
        at_ = start;
        depth_left_ = depth_left;
        if (const Field* field = find_field(shape, name)) {
            return read_struct(*field->shape, open_variant(shape, *field, out), &shape);
        }
        if (!may_skip()) return false;
        Json& rest = open_unknown(out, name).value;
        return any(&rest) && std::get_if<Json::Object>(&rest.value)->erase(shape.tag);
    }

    // Each variant of a union around this one may read it again. It then starts at the
    // variant that fitted before, or else nesting would take exponential time.
    bool read_untagged(const Shape& shape, void* out) {
        peek();
        const char* start = at_;
        const int depth_left = depth_left_;
        std::size_t outermost = 0;
        std::size_t& index = trials_ ? first_fit_[{start, &shape}] : outermost;
        ++trials_;
        for (; index < shape.fields.count && !is_irregular_; ++index) {
            const Field& field = shape.fields.first[index];
            if (read(*field.shape, open_variant(shape, field, out))) break;
            at_ = start;
            depth_left_ = depth_left;
        }
        const bool fits = index < shape.fields.count && !is_irregular_;
        if (--trials_ == 0) first_fit_.clear();
        return fits;
    }

    bool skips_;
    int trials_ = 0;
    std::map<std::pair<const char*, const Shape*>, std::size_t> first_fit_;
};

}  // namespace
