// What a program can do with the types, beyond reading and writing them.

#include <cassert>

#include "made.cpp"

namespace s = acme::model;

template <class T>
std::string error_of(std::string_view text) {
    T value;
    const auto error = s::loads(text, value);
    return error ? error->path + ": " + error->message : "";
}

void values_copy_and_compare() {
    s::Tree tree;
    assert(tree.kids.size() == 1 && tree.kids[0].kids.empty() && tree.color == s::Color::EOF_);
    tree.next.emplace().shape = s::Shape::make_tree(tree.kids[0]);
    s::Tree copy = tree;
    assert(copy == tree);
    copy.next->shape.tree()->class_ = "changed";
    assert(copy != tree && tree.next->shape.tree()->class_.empty());
    assert(!copy.next->shape.radius() && copy.next->shape.kind() == s::Shape::Kind::tree);

    s::Shape shape = s::Shape::make_tree(tree);
    shape = shape.tree()->shape;
    assert(*shape.radius() == 1.5);
    assert(s::dumps(s::Shape()) == "null" && s::name_of(s::Color::EOF_) == "EOF");
    static_assert(s::SCHEMA_VERSION.first == 1 && s::CHECKSUM.size() == 64 && s::LIMIT == 7);
}

void dicts_keep_their_order() {
    s::Dict<std::int64_t> dict;
    for (int number = 99; number >= 0; --number) dict[std::to_string(number)] = number;
    for (int number = 0; number < 100; ++number) assert(dict[std::to_string(number)] == number);
    assert(dict.erase("99") && !dict.erase("99") && !dict.find("99"));
    assert(dict.size() == 99 && dict.begin()->first == "98" && *dict.find("5") == 5);
    assert((s::Dict<bool>{{"a", true}, {"b", false}} == s::Dict<bool>{{"b", false}, {"a", true}}));
}

void unknown_parts_can_be_skipped() {
    const std::string text = R"([{"radius": 2.0}, {"star": [5]}])";
    std::vector<s::Shape> shapes(3);
    assert(s::loads(text, shapes)->path == "$[1]" && shapes.size() == 3);
    assert(!s::loads(text, shapes, s::Unknown::skip));
    assert(shapes[1].unknown()->name == "star" && s::dumps(shapes) == text);
}

void errors_name_the_cause() {
    assert(error_of<s::Tree>(R"({"class": 5})") == "$.class: expected str, found int 5");
    assert(error_of<s::Tree>("{\n  x") == R"($: expected JSON, found "x" at line 2, column 3)");
    assert(error_of<s::Tree>("\xFF\xFE{").find("UTF-16") != std::string::npos);
    assert(error_of<s::Tree>(R"({"\u001b[": 1})") ==
           R"($: expected a field of Tree, found unknown field "\u001b[")");
    assert(error_of<std::int64_t>("9223372036854775808") ==
           "$: expected an int of 64 bits, found int 9223372036854775808");
    assert(s::dumps(std::string("a\xFF")) == R"("a\ufffd")");
}

int main() {
    values_copy_and_compare();
    dicts_keep_their_order();
    unknown_parts_can_be_skipped();
    errors_name_the_cause();
}
