// ---- Reading what the parser refused ----

namespace {

constexpr double kHopeless = std::numeric_limits<double>::infinity();

// How far a value is from fitting one variant of an untagged union.
struct Distance {
    bool operator<(const Distance& other) const {
        return std::tie(faults, unknowns) < std::tie(other.faults, other.unknowns);
    }

    double faults = 0;
    std::int64_t unknowns = 0;  // Parts that may be skipped.
};

struct Choice {
    Distance distance = {kHopeless, 0};
    const Field* variant = nullptr;
};

// Reads from a tree, so it can check in the schema's order, and reports the same one of
// several faults as Python's codec does. Each step returns false once there is an error.
//
// With a null `out`, a step stores nothing. While it weighs a variant, it adds up faults and goes
// on.
class Validator {
public:
    explicit Validator(Unknown unknown) : skips_(unknown == Unknown::skip) {}

    std::optional<Error> document(const Json& json, const Shape& shape, void* out) {
        check({json, nullptr, 1}, shape, out);
        return std::move(error_);
    }

private:
    struct Place {
        Place field(std::string_view key, const Json& value, Path& step) const {
            step = {path, Path::Step::Field, key};
            return {value, &step, depth + 1};
        }

        const Json& json;
        const Path* path;
        int depth;
    };

    struct Entry {
        std::string_view key;
        const Json* value;
        const Field* field;  // Null if the schema lacks it.
    };

    bool fail(Error error) {
        error_ = std::move(error);
        return false;
    }

    // A fault weighs less the deeper it lies.
    bool weigh(const Path* path, double weight) {
        for (; path; path = path->parent) weight /= 4;
        distance_.faults += weight;
        return true;
    }

    bool report(const Path* path, const std::string& expected, const std::string& found) {
        return is_weighing_ ? weigh(path, 1) : fail(error_at(path, expected, found));
    }

    bool mismatch(const Place& at, const Shape& shape) {
        if (is_weighing_) return weigh(at.path, at.path == start_ ? kHopeless : 1);
        std::string variants;
        if (shape.form == Form::UntaggedUnion) {
            for (const Field& field : shape.fields) {
                variants += (variants.empty() ? " (" : " or ") + shape_text(*field.shape);
            }
            variants += ")";
        }
        return report(at.path, shape_text(shape) + variants, describe(at.json));
    }

    bool unknown_part(const Path* path, const Shape& owner, std::string_view name) {
        if (skips_) {
            ++distance_.unknowns;
            return true;
        }
        const std::string part = owner.form == Form::Struct ? "field" : "variant";
        return report(path, "a " + part + " of " + shape_text(owner),
                      "unknown " + part + " " + literal(name));
    }

    bool check(const Place& at, const Shape& declared, void* out) {
        const Shape* shape = &declared;
        for (; shape->form == Form::Optional; shape = shape->item) {
            if (at.json.get_if<std::nullptr_t>()) return true;
            if (out) out = shape->add(out, {});
        }
        const auto* items = at.json.get_if<Json::Array>();
        const auto* entries = at.json.get_if<Json::Object>();
        if (at.depth > kMaxDepth && (items || entries)) return fail(too_deep(at.path));
        switch (shape->form) {
            case Form::Json:
                if (out) as<Json>(out) = at.json;
                if (items) return check(at, Of<Json::Array>::shape, nullptr);
                return !entries || check(at, Of<Json::Object>::shape, nullptr);
            case Form::List:
                return items ? check_list(at, *items, *shape, out) : mismatch(at, declared);
            case Form::Tuple:
                if (!items || (!items->empty() && shape->size(out) == 0)) break;
                return check_tuple(at, *items, *shape, out);
            case Form::Dict:
                return entries ? check_dict(at, *entries, *shape, out) : mismatch(at, declared);
            case Form::Struct:
                if (!entries) break;
                return check_struct(at, *entries, *shape, out, nullptr);
            case Form::Union:
                return entries ? check_union(at, *entries, *shape, out) : mismatch(at, declared);
            case Form::TaggedUnion:
                return entries ? check_tagged(at, *entries, *shape, out) : mismatch(at, declared);
            case Form::UntaggedUnion: return check_untagged(at, *shape, out);
            default: return check_scalar(at, declared, *shape, out);
        }
        return mismatch(at, declared);
    }

    bool check_scalar(const Place& at, const Shape& declared, const Shape& shape, void* out) {
        const Scalar scalar = scalar_of(at.json);
        switch (out ? store(scalar, shape, out) : try_store(scalar, shape)) {
            case Fit::Yes: return true;
            case Fit::WrongType: return mismatch(at, declared);
            case Fit::TooLarge:
                if (is_weighing_) return mismatch(at, declared);
                return report(at.path, "an int of 64 bits", describe(at.json));
            case Fit::UnknownMember: break;
        }
        // An enum of one member is there to tell variants apart.
        if (is_weighing_) return weigh(at.path, shape.members.count == 1 ? 16 : 1);
        const std::string noun = shape.form == Form::StringEnum ? "value" : "number";
        return report(at.path, "a " + noun + " of enum " + shape_text(shape),
                      "unknown " + noun + " " + scalar_text(at.json));
    }

    bool check_list(const Place& at, const Json::Array& items, const Shape& shape, void* out) {
        for (std::size_t index = 0; index < items.size(); ++index) {
            const Path step = {at.path, Path::Step::Index, {}, index};
            bool flag = false;
            void* item = !out ? nullptr : shape.add ? shape.add(out, {}) : &flag;
            if (!check({items[index], &step, at.depth + 1}, *shape.item, item)) return false;
            if (out && !shape.add) as<std::vector<bool>>(out).push_back(flag);
        }
        return true;
    }

    bool check_tuple(const Place& at, const Json::Array& items, const Shape& shape, void* out) {
        if (items.size() != shape.size(out)) {
            const char* noun = items.size() == 1 ? " item" : " items";
            return report(at.path, shape_text(shape), std::to_string(items.size()) + noun);
        }
        for (std::size_t index = 0; index < items.size(); ++index) {
            const Path step = {at.path, Path::Step::Index, {}, index};
            const Item item = shape.at(out, index);
            const Place inside = {items[index], &step, at.depth + 1};
            if (!check(inside, *item.shape, const_cast<void*>(item.value))) return false;
        }
        return true;
    }

    bool check_dict(const Place& at, const Json::Object& entries, const Shape& shape, void* out) {
        for (const auto& [key, value] : entries) {
            const Path step = {at.path, Path::Step::Key, key};
            void* item = out ? shape.add(out, key) : nullptr;
            if (!check({value, &step, at.depth + 1}, *shape.item, item)) return false;
        }
        return true;
    }

    // Pairs each key but the tag with its field or variant.
    bool match(const Place& at, const Json::Object& entries, const Shape& shape,
               const Shape* tagged, std::vector<Entry>& out) {
        std::vector<const std::string*> given(shape.fields.count);
        for (const auto& [key, value] : entries) {
            if (tagged && key == tagged->tag) continue;
            const Field* field = find_field(shape, key);
            if (const std::string* first = field ? given[index_of(shape, *field)] : nullptr) {
                const std::string both = "both " + literal(*first) + " and " + literal(key);
                if (report(at.path, "one name for each part of " + shape_text(shape), both)) {
                    continue;
                }
                return false;
            }
            if (field) given[index_of(shape, *field)] = &key;
            out.push_back({key, &value, field});
        }
        return true;
    }

    bool check_struct(const Place& at, const Json::Object& object, const Shape& shape, void* out,
                      const Shape* tagged) {
        std::vector<Entry> entries;
        if (!match(at, object, shape, tagged, entries)) return false;
        // A misspelled key explains a missing one, so it is reported first.
        std::vector<const Json*> values(shape.fields.count);
        for (const Entry& entry : entries) {
            if (entry.field) {
                values[index_of(shape, *entry.field)] = entry.value;
            } else if (!shape.extra && !unknown_part(at.path, shape, entry.key)) {
                return false;
            }
        }
        Path step = {};
        for (const Field& field : shape.fields) {
            if (const Json* value = values[index_of(shape, field)]) {
                void* place = out ? open_field(field, out) : nullptr;
                if (!check(at.field(field.key, *value, step), held_shape(field), place)) {
                    return false;
                }
            } else if (field.presence == Presence::Required) {
                const std::string what = "field " + literal(field.key) + " of " + shape_text(shape);
                if (!report(at.path, what, "it missing")) return false;
            }
        }
        for (const Entry& entry : entries) {
            if (entry.field) continue;
            const Place inside = at.field(entry.key, *entry.value, step);
            if (shape.extra) {
                const Shape& dict = *shape.extra->shape;
                void* place = out ? dict.add(shape.extra->in(out), entry.key) : nullptr;
                if (!check(inside, *dict.item, place)) return false;
            } else if (out && !check(inside, Of<Json>::shape, nullptr)) {
                return false;  // What is skipped may not nest past the limit either.
            }
        }
        return true;
    }

    bool check_union(const Place& at, const Json::Object& object, const Shape& shape, void* out) {
        std::vector<Entry> entries;
        if (!match(at, object, shape, nullptr, entries)) return false;
        // Only a variant that stands alone may be skipped.
        std::size_t known = 0;
        for (const Entry& entry : entries) {
            known += entry.field != nullptr;
            if (entry.field) continue;
            const bool goes_on = skips_ && entries.size() > 1
                                     ? not_one_variant(at, object, shape)
                                     : unknown_part(at.path, shape, entry.key);
            if (!goes_on) return false;
        }
        if ((known > 1 || entries.empty()) && !not_one_variant(at, object, shape)) return false;
        Path step = {};
        for (const Entry& entry : entries) {
            const Place inside = at.field(entry.key, *entry.value, step);
            if (entry.field) {
                step.key = entry.field->key;
                void* place = out ? open_variant(shape, *entry.field, out) : nullptr;
                if (!check(inside, *entry.field->shape, place)) return false;
            } else if (out && !keep_unknown(inside, entry.key, out)) {
                return false;
            }
        }
        return true;
    }

    bool not_one_variant(const Place& at, const Json::Object& object, const Shape& shape) {
        std::string found = object.empty() ? "none" : std::to_string(object.size());
        int shown = 0;
        for (const auto& entry : object) {
            found += (shown ? ", " : ": ") + literal(entry.first);
            if (++shown == 4) break;
        }
        return report(at.path, "exactly one variant of " + shape_text(shape), found);
    }

    bool keep_unknown(const Place& at, std::string_view name, void* out) {
        return check(at, Of<Json>::shape, &open_unknown(out, name).value);
    }

    bool check_tagged(const Place& at, const Json::Object& object, const Shape& shape, void* out) {
        const Json* tag = object.find(shape.tag);
        if (!tag) {
            const std::string what = "the tag " + literal(shape.tag) + " of " + shape_text(shape);
            return report(at.path, what, "it missing");
        }
        const Path step = {at.path, Path::Step::Field, shape.tag};
        const auto* name = tag->get_if<std::string>();
        if (!name) {
            return report(&step, "the name of a variant of " + shape_text(shape), describe(*tag));
        }
        if (const Field* field = find_field(shape, *name)) {
            void* place = out ? open_variant(shape, *field, out) : nullptr;
            return check_struct(at, object, *field->shape, place, &shape);
        }
        if (!unknown_part(is_weighing_ ? at.path : &step, shape, *name)) return false;
        if (!out) return true;
        Json::Object rest = object;
        rest.erase(shape.tag);
        return keep_unknown({Json{std::move(rest)}, at.path, at.depth}, *name, out);
    }

    // If no variant fits, the check of the closest one tells why.
    bool check_untagged(const Place& at, const Shape& shape, void* out) {
        const Choice choice = choose(at, shape);
        if (error_) return false;
        if (choice.distance.faults == kHopeless) return mismatch(at, shape);
        if (is_weighing_) {
            distance_.faults += choice.distance.faults;
            distance_.unknowns += choice.distance.unknowns;
            return true;
        }
        if (!choice.variant) return keep_unknown(at, {}, out);
        return check(at, *choice.variant->shape, open_variant(shape, *choice.variant, out));
    }

    // Each value is weighed once for each union, so nesting takes no exponential time.
    Choice choose(const Place& at, const Shape& shape) {
        const auto [known, is_new] = choices_.try_emplace({&at.json, &shape});
        Choice& best = known->second;
        if (!is_new) return best;
        const auto outer = std::make_tuple(is_weighing_, start_, distance_);
        for (const Field& field : shape.fields) {
            std::tie(is_weighing_, start_, distance_) = std::make_tuple(true, at.path, Distance());
            if (!check(at, *field.shape, nullptr)) break;
            if (distance_ < best.distance) best = {distance_, &field};
            if (!(Distance() < best.distance)) break;
        }
        constexpr std::int64_t wholly_unknown = 1000;
        if (skips_ && best.distance.faults > 0) best = {{0, wholly_unknown}, nullptr};
        std::tie(is_weighing_, start_, distance_) = outer;
        return best;
    }

    bool skips_;
    std::optional<Error> error_;
    bool is_weighing_ = false;
    const Path* start_ = nullptr;  // Of the value that is being weighed.
    Distance distance_;
    std::map<std::pair<const Json*, const Shape*>, Choice> choices_;
};

}  // namespace

std::optional<Error> load(std::string_view text, const Shape& shape, void* out, Unknown unknown) {
    if (text.substr(0, 3) == "\xEF\xBB\xBF") text.remove_prefix(3);
    if (Parser(text, unknown).document(shape, out)) return std::nullopt;
    shape.reset(out);

    // The tree may be deeper than the limit, so that the error can have a path.
    Scanner scanner(text, 4 * kMaxDepth);
    Json tree;
    if (scanner.any(&tree) && scanner.at_end())
        return Validator(unknown).document(tree, shape, out);
    if (scanner.is_too_deep()) return too_deep(nullptr);
    return syntax_error(text, static_cast<std::size_t>(scanner.position() - text.data()));
}
