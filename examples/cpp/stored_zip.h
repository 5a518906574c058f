// Finds the members of a zip archive that lies in memory, and copies none of them.
//
// It reads ZIP64, and checks every offset and size against the archive's bounds. It does not
// inflate or decrypt: torch stores each member as it is. C++17, with no exceptions.

#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stored_zip {

struct Member {
    std::string_view name;
    std::string_view data;  ///< As it lies in the archive, at any alignment.
    bool is_stored;         ///< If not, `data` is compressed or encrypted.
    std::uint32_t crc;
};

namespace detail {

// A part of the archive. A read past its end gives zero or nothing, and marks it as cut.
class Cursor {
public:
    explicit Cursor(std::string_view bytes, std::uint64_t offset = 0) : rest_(bytes) {
        take(offset);
    }

    bool is_cut() const { return is_cut_; }
    bool empty() const { return rest_.empty(); }

    std::string_view take(std::uint64_t size) {
        if (size > rest_.size()) {
            is_cut_ = true;
            return rest_ = {};
        }
        const std::string_view taken = rest_.substr(0, static_cast<std::size_t>(size));
        rest_.remove_prefix(taken.size());
        return taken;
    }

    std::uint64_t number(std::size_t size) {
        const std::string_view bytes = take(size);
        std::uint64_t value = 0;
        for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte) {
            value = value << 8 | static_cast<unsigned char>(*byte);
        }
        return value;
    }

private:
    std::string_view rest_;
    bool is_cut_ = false;
};

using Problem = std::optional<std::string>;

constexpr std::size_t kEndSize = 22;
constexpr std::size_t kLocatorSize = 20;

// The end record stands last, but for a comment that may itself look like one.
inline std::optional<std::size_t> find_end(std::string_view archive) {
    std::optional<std::size_t> padded;
    for (std::size_t after = 0; after <= 0xFFFF && after + kEndSize <= archive.size(); ++after) {
        const std::size_t at = archive.size() - kEndSize - after;
        if (archive.substr(at, 4) != "PK\5\6") continue;
        const std::uint64_t comment = Cursor(archive, at + 20).number(2);
        if (comment == after) return at;
        if (comment < after && !padded) padded = at;
    }
    return padded;
}

inline Problem find_directory(std::string_view archive, std::string_view& directory) {
    const std::optional<std::size_t> end_at = find_end(archive);
    if (!end_at) return "it is no zip archive, or its end is cut off";
    const bool is_zip64 =
        *end_at >= kLocatorSize && archive.substr(*end_at - kLocatorSize, 4) == "PK\6\7";
    Cursor end(archive, is_zip64 ? Cursor(archive, *end_at - 12).number(8) : *end_at);
    if (end.take(4) != (is_zip64 ? "PK\6\6" : "PK\5\6")) return "its ZIP64 end record is damaged";
    end.take(is_zip64 ? 12 : 0);  // The record's size, and two versions.
    if (end.number(is_zip64 ? 4 : 2) != 0) return "it spans several files";
    end.take(is_zip64 ? 20 : 6);  // The first disk, and two counts of members.
    const std::uint64_t size = end.number(is_zip64 ? 8 : 4);
    Cursor start(archive, end.number(is_zip64 ? 8 : 4));
    directory = start.take(size);
    if (end.is_cut() || start.is_cut()) return "its directory lies outside it";
    return std::nullopt;
}

inline std::string_view zip64_field(std::string_view extra) {
    for (Cursor fields(extra); !fields.empty();) {
        const std::uint64_t id = fields.number(2);
        const std::string_view field = fields.take(fields.number(2));
        if (id == 1) return field;
    }
    return {};
}

inline Problem read_member(std::string_view archive, Cursor& entry, Member& member) {
    if (entry.take(4) != "PK\1\2") return "its directory is damaged";
    entry.take(4);  // Two versions.
    const bool is_encrypted = entry.number(2) & 1;
    member.is_stored = entry.number(2) == 0 && !is_encrypted;
    entry.take(4);  // The time.
    member.crc = static_cast<std::uint32_t>(entry.number(4));
    std::uint64_t size = entry.number(4);
    std::uint64_t full_size = entry.number(4);
    const std::uint64_t name_size = entry.number(2);
    const std::uint64_t extra_size = entry.number(2);
    const std::uint64_t comment_size = entry.number(2);
    entry.take(8);  // The disk, and attributes.
    std::uint64_t offset = entry.number(4);
    member.name = entry.take(name_size);
    Cursor wide(zip64_field(entry.take(extra_size)));
    entry.take(comment_size);
    for (std::uint64_t* number : {&full_size, &size, &offset}) {
        if (*number == 0xFFFFFFFF) *number = wide.number(8);
    }
    if (entry.is_cut() || wide.is_cut()) return "its directory is damaged";
    if (member.is_stored && size != full_size) return "a stored member has two sizes";

    // The local header has lengths of its own: torch pads it to align the data.
    Cursor local(archive, offset);
    if (local.take(4) != "PK\3\4") return "a member is not where the directory says";
    local.take(22);
    const std::uint64_t local_name_size = local.number(2);
    const std::uint64_t local_extra_size = local.number(2);
    local.take(local_name_size + local_extra_size);
    member.data = local.take(size);
    if (local.is_cut()) return "a member reaches past its end";
    return std::nullopt;
}

}  // namespace detail

/// Lists the members, which point into `archive`. Returns what is wrong with it, if anything.
[[nodiscard]] inline std::optional<std::string> list(std::string_view archive,
                                                     std::vector<Member>& members) {
    members.clear();
    std::string_view directory;
    if (auto problem = detail::find_directory(archive, directory)) return problem;
    for (detail::Cursor entries(directory); !entries.empty();) {
        if (auto problem = detail::read_member(archive, entries, members.emplace_back())) {
            members.clear();
            return problem;
        }
    }
    return std::nullopt;
}

/// The member of that name, or null.
inline const Member* find(const std::vector<Member>& members, std::string_view name) {
    const auto found = std::find_if(members.begin(), members.end(),
                                    [name](const Member& member) { return member.name == name; });
    return found == members.end() ? nullptr : &*found;
}

/// Whether a stored member's data matches its CRC-32. This reads all of it.
inline bool is_intact(const Member& member) {
    static constexpr auto table = [] {
        std::array<std::uint32_t, 256> rows = {};
        for (std::uint32_t byte = 0; byte < 256; ++byte) {
            std::uint32_t crc = byte;
            for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
            rows[byte] = crc;
        }
        return rows;
    }();
    std::uint32_t crc = 0xFFFFFFFF;
    for (const char c : member.data) {
        crc = table[(crc ^ static_cast<unsigned char>(c)) & 0xFF] ^ crc >> 8;
    }
    return ~crc == member.crc;
}

}  // namespace stored_zip
