// Lists the operators of a .pt2 file of torch 2.9 or later, and sums one of its weights.
//
//     inspect FILE.pt2 [WEIGHT]

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <map>
#include <sstream>

#include "pt2schema.h"
#include "stored_zip.h"

namespace {

namespace s = pt2schema;

[[noreturn]] void fail(const std::string& message) {
    std::cerr << "error: " << message << '\n';
    std::exit(1);
}

// Text from a file may hold codes that steer a terminal.
std::string shown(const std::string& text) {
    const std::string quoted = s::dumps(text);
    return quoted.substr(1, quoted.size() - 2);
}

class Archive {
public:
    // A runtime would map the file instead.
    explicit Archive(const std::string& path) {
        std::ostringstream contents;
        if (!(contents << std::ifstream(path, std::ios::binary).rdbuf())) {
            fail(path + " cannot be read, or is empty");
        }
        bytes_ = contents.str();
        if (const auto problem = stored_zip::list(bytes_, members_)) fail(path + ": " + *problem);
        // Everything lies in one folder, of any name.
        for (const stored_zip::Member& member : members_) {
            const std::size_t start = member.name.rfind('/') + 1;
            if (member.name.substr(start) != "archive_format") continue;
            folder_ = member.name.substr(0, start);
            return;
        }
        fail(path + " is no .pt2 file of torch 2.9 or later; `pt2kit convert` can make it one");
    }

    std::string_view bytes(const std::string& name) const {
        const stored_zip::Member* member = stored_zip::find(members_, folder_ + name);
        if (!member) fail("the archive has no " + shown(name) + "; is it of torch 2.9 or later?");
        if (!member->is_stored) fail(shown(name) + " is compressed; zip it again with `zip -0`");
        if (!stored_zip::is_intact(*member)) fail(shown(name) + " is damaged: its CRC differs");
        return member->data;
    }

    // Skipping lets this read the files of a later torch too.
    template <class T>
    T json(const std::string& name) const {
        T value;
        if (const auto error = s::loads(bytes(name), value, s::Unknown::skip)) {
            fail(name + ": " + error->path + ": " + error->message);
        }
        return value;
    }

private:
    std::string bytes_;
    std::vector<stored_zip::Member> members_;
    std::string folder_;
};

void count_operators(const s::Graph& graph, std::map<std::string, int>& counts) {
    for (const s::Node& node : graph.nodes) {
        ++counts[node.target];
        for (const s::NamedArgument& input : node.inputs) {
            if (const s::GraphArgument* branch = input.arg.as_graph()) {
                count_operators(branch->graph, counts);
            }
        }
    }
}

// This takes the machine to be little-endian, as the file is.
template <class T>
double read(const char* at) {
    T value;
    std::memcpy(&value, at, sizeof value);
    return static_cast<double>(value);
}

// A float of 16 bits: a sign, an exponent, and a fraction of so many bits.
template <int FractionBits>
double read_short_float(const char* at) {
    const auto bits = static_cast<int>(read<std::uint16_t>(at));
    constexpr int one = 1 << FractionBits, top = 0x7FFF >> FractionBits;
    const int fraction = bits % one, exponent = (bits & 0x7FFF) / one;
    double size =
        std::ldexp(exponent ? one + fraction : 2 * fraction, exponent - top / 2 - FractionBits);
    if (exponent == top) size = fraction ? NAN : INFINITY;
    return bits & 0x8000 ? -size : size;
}

struct Element {
    std::size_t size;
    double (*read)(const char* at);
};

Element element_of(s::ScalarType dtype) {
    switch (dtype) {
        case s::ScalarType::FLOAT: return {4, read<float>};
        case s::ScalarType::DOUBLE: return {8, read<double>};
        case s::ScalarType::HALF: return {2, read_short_float<10>};
        case s::ScalarType::BFLOAT16: return {2, read_short_float<7>};
        case s::ScalarType::BOOL:
        case s::ScalarType::BYTE: return {1, read<std::uint8_t>};
        case s::ScalarType::CHAR: return {1, read<std::int8_t>};
        case s::ScalarType::SHORT: return {2, read<std::int16_t>};
        case s::ScalarType::INT: return {4, read<std::int32_t>};
        case s::ScalarType::LONG: return {8, read<std::int64_t>};
        default: fail("this example cannot sum " + std::string(s::name_of(dtype)));
    }
}

std::uint64_t fixed(const s::SymInt& size) {
    if (!size.as_int() || *size.as_int() < 0) fail("the weight has no fixed size");
    return static_cast<std::uint64_t>(*size.as_int());
}

// A tensor is a view of its storage, with an offset and strides.
double sum(const s::TensorMeta& meta, std::string_view storage) {
    struct Axis {
        std::uint64_t size, stride, at;
    };
    const Element element = element_of(meta.dtype);
    if (meta.sizes.size() != meta.strides.size()) fail("the weight lacks a size or a stride");
    std::vector<Axis> axes;
    double repeats = 1;
    for (std::size_t index = 0; index < meta.sizes.size(); ++index) {
        const Axis axis = {fixed(meta.sizes[index]), fixed(meta.strides[index]), 0};
        if (axis.size == 0) return 0;
        if (axis.stride == 0) repeats *= static_cast<double>(axis.size);
        if (axis.stride != 0) axes.push_back(axis);
    }
    const std::uint64_t count = storage.size() / element.size;
    std::uint64_t position = fixed(meta.storage_offset);
    double total = 0;
    for (;;) {
        if (position >= count) fail("the weight reaches past its storage");
        total += element.read(storage.data() + position * element.size);
        auto axis = axes.rbegin();
        for (; axis != axes.rend() && axis->at + 1 == axis->size; ++axis) {
            position -= std::exchange(axis->at, 0) * axis->stride;
        }
        if (axis == axes.rend()) return total * repeats;
        ++axis->at;
        position += axis->stride;
    }
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 2 && argc != 3) {
        std::cerr << "usage: inspect FILE.pt2 [WEIGHT]\n";
        return 2;
    }
    const Archive archive(argv[1]);
    const auto program = archive.json<s::ExportedProgram>("models/model.json");
    const auto weights = archive.json<s::PayloadConfig>("data/weights/model_weights_config.json");

    std::map<std::string, int> counts;
    count_operators(program.graph_module.graph, counts);
    for (const auto& [target, count] : counts) std::cout << count << ' ' << shown(target) << '\n';

    const auto plain = std::find_if(weights.config.begin(), weights.config.end(),
                                    [](const auto& entry) { return !entry.second.use_pickle; });
    if (argc == 2 && plain == weights.config.end()) return 0;
    const std::string name = argc == 3 ? argv[2] : plain->first;
    const s::PayloadMeta* weight = weights.config.find(name);
    if (!weight) fail("there is no weight " + shown(name));
    if (weight->use_pickle || !weight->tensor_meta) fail(shown(name) + " is pickled");
    const double total =
        sum(*weight->tensor_meta, archive.bytes("data/weights/" + weight->path_name));
    std::cout << "sum of " << shown(name) << ": " << std::setprecision(6) << total << '\n';
}
