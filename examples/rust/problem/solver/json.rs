//! Just enough JSON to read an instance, which nightloop has written and which is therefore well formed.
#![allow(dead_code)]

use std::collections::HashMap;
use std::iter::Peekable;
use std::str::Chars;

pub enum Json {
    Null,
    Bool(bool),
    Number(f64),
    /// A \u escape is left as it is written.
    Text(String),
    List(Vec<Json>),
    Object(HashMap<String, Json>),
}

impl Json {
    pub fn parse(text: &str) -> Json {
        value(&mut text.chars().peekable())
    }

    pub fn at(&self, key: &str) -> &Json {
        match self {
            Json::Object(entries) => &entries[key],
            _ => panic!("this is not an object"),
        }
    }

    pub fn items(&self) -> &[Json] {
        match self {
            Json::List(items) => items,
            _ => panic!("this is not a list"),
        }
    }

    pub fn number(&self) -> f64 {
        match self {
            Json::Number(number) => *number,
            _ => panic!("this is not a number"),
        }
    }
}

fn value(rest: &mut Peekable<Chars>) -> Json {
    if takes(rest, '"') {
        Json::Text(string(rest))
    } else if takes(rest, '[') {
        let mut items = Vec::new();
        while !takes(rest, ']') {
            items.push(value(rest));
        }
        Json::List(items)
    } else if takes(rest, '{') {
        let mut entries = HashMap::new();
        while takes(rest, '"') {
            entries.insert(string(rest), value(rest));
        }
        takes(rest, '}');
        Json::Object(entries)
    } else {
        let word: String = std::iter::from_fn(|| rest.next_if(|c| !",]} \n".contains(*c))).collect();
        match word.as_str() {
            "null" => Json::Null,
            "true" | "false" => Json::Bool(word == "true"),
            _ => Json::Number(word.parse().expect("this is not JSON")),
        }
    }
}

/// Skips spaces, commas and colons, and takes the next character if it is the wanted one.
fn takes(rest: &mut Peekable<Chars>, wanted: char) -> bool {
    while rest.next_if(|c| c.is_whitespace() || ",:".contains(*c)).is_some() {}
    rest.next_if_eq(&wanted).is_some()
}

fn string(rest: &mut Peekable<Chars>) -> String {
    let mut text = String::new();
    while let Some(c) = rest.next().filter(|c| *c != '"') {
        match if c == '\\' { rest.next() } else { None } {
            Some('n') => text.push('\n'),
            Some('t') => text.push('\t'),
            Some('r') => text.push('\r'),
            Some('b') => text.push('\u{8}'),
            Some('f') => text.push('\u{c}'),
            Some('u') => text.push_str("\\u"),
            escaped => text.push(escaped.unwrap_or(c)),
        }
    }
    text
}
