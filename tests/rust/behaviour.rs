//! What the conformance suite does not see: messages, values built by hand, and serde_json.

use behaviour_types::{dumps, json, loads, loads_skipping_unknown};
use behaviour_types::{Circle, Color, Drawing, Pen, Shape, Text, Tree, Width, MAX_SHAPES};

fn message<T: for<'de> serde::Deserialize<'de> + std::fmt::Debug>(text: &str) -> String {
    loads::<T>(text.as_bytes()).unwrap_err().to_string()
}

fn errors_name_place_and_cause() {
    assert_eq!(
        message::<Circle>(r#"{"radius": "\u001b[2J"}"#),
        r#"$.radius: expected f64, found string "\u001b[2J""#
    );
    assert_eq!(
        message::<Pen>(r#"{"tip": {"size": 1}}"#),
        r#"$.tip: expected a field or variant of Circle, found unknown key "size""#
    );
    assert_eq!(
        message::<Text>("1"),
        "$: expected Text (Whole or Lines), found integer `1`"
    );
    assert!(message::<Pen>("{\n \"tip\" 1}").ends_with("at line 2, column 8"));
    assert!(message::<Tree>(r#"[{"child": [1], "mark": 1}]"#).starts_with("$[0].child[0]: "));
}

fn values_are_plain_rust() {
    let mut drawing: Drawing = loads(br#"{"name": "a", "note": null, "x": 1}"#).unwrap();
    assert_eq!((drawing.color, &drawing.note), (Color::Red, &Some(None)));
    assert_eq!(drawing.icon.0, b"hi");
    assert_eq!((i64::from(Width::Thick), MAX_SHAPES), (2, 100));
    assert_eq!(dumps(&Circle::default()).unwrap(), br#"{"radius": 0.0}"#);
    drawing.extra.insert("title".to_owned(), json::Value::Null);
    assert!(dumps(&drawing).unwrap_err().message().contains("\"title\""));

    let deep = (0..201).fold(json::Value::Null, |inner, _| {
        json::Value::Array(vec![inner])
    });
    assert_eq!(
        dumps(&deep).unwrap_err().path(),
        "$".to_owned() + &"[0]".repeat(200)
    );
    match loads_skipping_unknown(br#"{"side": 1, "kind": "square"}"#).unwrap() {
        Shape::Unknown(variant) => assert_eq!(variant.name, "square"),
        known => panic!("{known:?}"),
    }
}

fn serde_json_takes_the_types() {
    let text = br#"{"title": "a", "label": "b", "x": [1], "shapes": [
        {"radius": "-Infinity", "kind": "round"}, {"kind": "square"}]}"#;
    let drawing: Drawing = serde_json::from_slice(text).unwrap();
    assert_eq!(drawing, loads_skipping_unknown(text).unwrap());
    let written = serde_json::to_vec(&drawing).unwrap();
    assert_eq!(drawing, loads_skipping_unknown(&written).unwrap());
    let circle: Circle = serde_json::from_str(r#"{"radius": "Infinity"}"#).unwrap();
    assert_eq!(circle.radius, f64::INFINITY);
}

/// Each level fits only its second variant, so trying both anew would take 2^190 steps.
fn nested_unions_take_no_exponential_time() {
    for (leaf, is_valid) in [("null", true), ("1", false)] {
        let text = r#"{"child": "#.repeat(190) + leaf + &r#", "mark": "x"}"#.repeat(190);
        assert_eq!(loads::<Tree>(text.as_bytes()).is_ok(), is_valid);
        assert!(loads_skipping_unknown::<Tree>(text.as_bytes()).is_ok());
    }
}

fn main() {
    errors_name_place_and_cause();
    values_are_plain_rust();
    serde_json_takes_the_types();
    // A new thread has Rust's default stack, which is smaller than the main one's.
    let thread = std::thread::spawn(nested_unions_take_no_exponential_time);
    thread.join().unwrap();
}
