//! Answers the lines of the conformance suite. driver.py appends the table of types.
#![allow(deprecated)]

use std::io::{self, BufRead, Write};

/// From JSON, and whether to skip unknown parts, to the JSON again or the error's path.
type RoundTrip = fn(&[u8], bool) -> Result<Vec<u8>, String>;

macro_rules! schemas {
    ($($schema:ident: [$($type:ident),*])*) => {
        fn types_of(schema: &str) -> Vec<RoundTrip> {
            match schema {
                $(stringify!($schema) => vec![$(|data, skips| {
                    let value = match skips {
                        true => $schema::loads_skipping_unknown::<$schema::$type>(data),
                        false => $schema::loads::<$schema::$type>(data),
                    };
                    let value = value.map_err(|error| error.path())?;
                    Ok($schema::dumps(&value).expect("what was read can be written"))
                }),*],)*
                _ => panic!("no schema {schema}"),
            }
        }
    };
}

fn main() -> io::Result<()> {
    let types = types_of(&std::env::args().nth(1).expect("a schema's name"));
    let digits = b"0123456789abcdef";
    let digit = |letter: u8| char::from(letter).to_digit(16).expect("hex") as u8;
    for line in io::stdin().lock().lines() {
        let line = line?;
        let words: Vec<&str> = line.split(' ').collect();
        let pairs = words[2].as_bytes().chunks(2);
        let data: Vec<u8> = pairs.map(|x| digit(x[0]) * 16 + digit(x[1])).collect();
        let round_trip = types[words[0].parse::<usize>().expect("an index")];
        let (mut reply, payload) = match round_trip(&data, words[1] == "skip") {
            Ok(json) => (b"ok ".to_vec(), json),
            Err(path) => (b"error ".to_vec(), path.into_bytes()),
        };
        for byte in payload {
            reply.push(digits[usize::from(byte >> 4)]);
            reply.push(digits[usize::from(byte & 15)]);
        }
        reply.push(b'\n');
        io::stdout().write_all(&reply)?;
    }
    Ok(())
}
