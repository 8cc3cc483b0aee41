// Just enough JSON to read an instance, which nightloop has written and which is therefore well formed.
#pragma once

#include <cstdlib>
#include <istream>
#include <map>
#include <string>
#include <vector>

struct Json {
    double number = 0;  // true is 1; false and null are 0
    std::string text;   // a \u escape is left as it is written
    std::vector<Json> items;
    std::vector<std::string> keys;  // an object has one for each item

    const Json& at(const std::string& key) const {
        size_t index = 0;
        while (keys.at(index) != key) ++index;
        return items[index];
    }
};

inline std::string read_string(std::istream& in) {
    static const std::map<char, std::string> escapes = {
        {'n', "\n"}, {'t', "\t"}, {'r', "\r"}, {'b', "\b"}, {'f', "\f"}, {'u', "\\u"}};
    std::string text;
    in.get();
    for (char c; in.get(c) && c != '"';) {
        bool escaped = c == '\\' && in.get(c);
        text += escaped && escapes.count(c) ? escapes.at(c) : std::string(1, c);
    }
    return text;
}

inline Json read_json(std::istream& in) {
    Json value;
    int first = (in >> std::ws).peek();
    if (first == '"') {
        value.text = read_string(in);
    } else if (first == '[' || first == '{') {
        in.get();
        while (in >> std::ws && in.peek() != ']' && in.peek() != '}') {
            if (first == '{') {
                value.keys.push_back(read_string(in));
                (in >> std::ws).get();  // the colon
            }
            value.items.push_back(read_json(in));
            if ((in >> std::ws).peek() == ',') in.get();
        }
        in.get();
    } else {
        std::string word;
        for (int c; (c = in.peek()) > ' ' && c != ',' && c != ']' && c != '}';) word += char(in.get());
        value.number = word == "true" ? 1 : std::strtod(word.c_str(), nullptr);
    }
    return value;
}
