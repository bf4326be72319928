//! Reads JSON or JSON Lines item by item, so that only one item is in memory at a time.

use std::fmt;
use std::io::Read;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::reading::Outcome;
use crate::base::text;

/// An object's list under one of these keys holds the items.
const LISTS: [&str; 4] = ["results", "records", "memories", "conversations"];

pub enum Event {
    Item(Value),
    EndOfList,
    /// The other keys of the object that held the list.
    Around(Value),
}

struct Items<'a> {
    take: &'a mut dyn FnMut(Event) -> Outcome,
    refusal: Option<String>,
}

/// The items are those of each list at the top, and each object there that holds no such list.
pub fn each(input: impl Read, take: &mut dyn FnMut(Event) -> Outcome) -> Outcome {
    let mut json = serde_json::Deserializer::from_reader(input);
    let mut items = Items { take, refusal: None };
    while json.end().is_err() {
        if let Err(cause) = (&mut items).deserialize(&mut json) {
            return Err(items.refusal.unwrap_or_else(|| format!("is not JSON: {cause}")));
        }
    }
    Ok(())
}

impl Items<'_> {
    fn give<E: de::Error>(&mut self, event: Event) -> Result<(), E> {
        self.refusal = (self.take)(event).err();
        self.refusal.as_ref().map_or(Ok(()), |why| Err(E::custom(why)))
    }
}

fn parsed<E: de::Error>(raw: &RawValue) -> Result<Value, E> {
    serde_json::from_str(&text::without_lone_surrogates(raw.get())).map_err(E::custom)
}

impl<'de> DeserializeSeed<'de> for &mut Items<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Items<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list or an object")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while let Some(raw) = list.next_element::<Box<RawValue>>()? {
            self.give(Event::Item(parsed(&raw)?))?;
        }
        self.give(Event::EndOfList)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        let (mut rest, mut had_list) = (Map::new(), false);
        while let Some(key) = object.next_key::<String>()? {
            // A conversation with an id of its own may call its messages so.
            if LISTS.contains(&key.as_str()) && !rest.contains_key("id") && !rest.contains_key("type") {
                object.next_value_seed(&mut *self)?;
                had_list = true;
            } else {
                rest.insert(key, parsed(&object.next_value::<Box<RawValue>>()?)?);
            }
        }
        self.give(if had_list { Event::Around(rest.into()) } else { Event::Item(rest.into()) })
    }
}
