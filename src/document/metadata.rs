//! A caller's own labels on sessions and facts, and the filters that choose by them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::messages::scalar;
use crate::base::error::{Error, Result};
use crate::base::masking::Masker;
use crate::base::text;

/// These may be given as fields of their own.
pub const SHORT_KEYS: [&str; 3] = ["agent_id", "app_id", "run_id"];
/// As JSON. It is stored with each fact that a session gives.
const MAX_BYTES: usize = 8192;
const MAX_FILTER_VALUES: usize = 1000;

/// A flat object of strings, numbers, booleans and lists of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Metadata(Option<Arc<BTreeMap<String, Value>>>);

/// Every key must match. A list stands for any of its values, and `null` matches where the key is absent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filters(BTreeMap<String, Vec<Value>>);

impl Metadata {
    /// From a JSON object. A key whose value is `null` or an empty list is left out.
    pub fn new(object: Value) -> Result<Self> {
        if object.to_string().len() > MAX_BYTES {
            return Err(Error::invalid("metadata", format!("must be at most {MAX_BYTES} bytes as JSON")));
        }
        let Value::Object(pairs) = object else {
            return Err(Error::invalid("metadata", "must be an object"));
        };
        let given = pairs.into_iter().filter(|(_, value)| !value.is_null() && !values(value).is_empty());
        let given: BTreeMap<String, Value> = given.collect();
        match given.iter().find(|(_, value)| !values(value).iter().all(is_scalar)) {
            Some((key, _)) => Err(not_flat("metadata", key)),
            None => Ok(Self::of(given)),
        }
    }

    /// The value of one key.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.as_ref()?.get(key)
    }

    /// Whether it has no key.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    fn of(pairs: BTreeMap<String, Value>) -> Self {
        Self((!pairs.is_empty()).then(|| Arc::new(pairs)))
    }

    fn pairs(&self) -> impl Iterator<Item = (String, Value)> {
        self.0.iter().flat_map(|pairs| pairs.iter()).map(|(key, value)| (key.clone(), value.clone()))
    }

    /// Whether both are one agent's, though perhaps of two runs or topics.
    pub(crate) fn is_same_agent(&self, other: &Self) -> bool {
        ["agent_id", "app_id"].iter().all(|key| self.get(key) == other.get(key))
    }

    /// With the keys of `under` that it lacks.
    pub(crate) fn over(&self, under: &Self) -> Self {
        Self::of(under.pairs().chain(self.pairs()).collect())
    }

    /// Each key with all of the values that it has in any of them.
    pub(crate) fn union<'a>(all: impl Iterator<Item = &'a Self>) -> Self {
        let mut united: BTreeMap<String, Value> = BTreeMap::new();
        for (key, value) in all.flat_map(Self::pairs) {
            let known = united.entry(key).or_insert_with(|| value.clone());
            let new: Vec<Value> =
                values(&value).iter().filter(|it| !values(known).contains(it)).cloned().collect();
            if !new.is_empty() {
                *known = [values(known), &new].concat().into();
            }
        }
        Self::of(united)
    }

    /// With its text passed through `change`. The keys that filters most rely on stay.
    pub(crate) fn reworded(&self, change: &dyn Fn(&str) -> String) -> Self {
        let changed = self.with_values(|_, words| change(words));
        let key = |key: String| if SHORT_KEYS.contains(&key.as_str()) { key } else { change(&key) };
        Self::of(changed.pairs().map(|(name, value)| (key(name), value)).collect())
    }

    /// A value's key may say that it is a password.
    pub(crate) fn mask(&mut self, masker: &mut Masker) {
        *self = self.with_values(|key, words| {
            let label = format!("{key}: ");
            let mut line = format!("{label}{words}");
            masker.mask(&mut line);
            line.strip_prefix(&label).unwrap_or(&line).to_owned()
        });
    }

    fn with_values(&self, mut change: impl FnMut(&str, &str) -> String) -> Self {
        let pairs = self.pairs().map(|(key, mut value)| {
            let items = match &mut value {
                Value::Array(items) => items.as_mut_slice(),
                one => std::slice::from_mut(one),
            };
            for item in items {
                let changed = scalar(item).and_then(|old| Some(change(&key, &old)).filter(|new| *new != old));
                *item = changed.map_or(item.take(), Value::from);
            }
            (key, value)
        });
        Self::of(pairs.collect())
    }

    /// Whether a request that gives `sent` means this. It may give none, and what was erased here cannot be compared.
    pub(crate) fn is_meant_by(&self, sent: &Self) -> bool {
        let fits = |(key, value): (String, Value)| {
            format!("{key}{value}").contains(text::BLANK) || sent.get(&key) == Some(&value)
        };
        sent.is_empty() || (self.pairs().count() == sent.pairs().count() && self.pairs().all(fits))
    }
}

impl Filters {
    /// From a JSON object, such as `{"agent_id": "shop", "topic": ["food", null]}`.
    pub fn new(object: Value) -> Result<Self> {
        let Value::Object(pairs) = object else { return Err(Error::invalid("filters", "must be an object")) };
        let all: BTreeMap<String, Vec<Value>> =
            pairs.into_iter().map(|(key, it)| (key, values(&it).to_vec())).collect();
        if all.values().map(Vec::len).sum::<usize>() > MAX_FILTER_VALUES {
            return Err(Error::invalid("filters", format!("must have at most {MAX_FILTER_VALUES} values")));
        }
        let is_flat = |wanted: &[Value]| wanted.iter().all(|value| value.is_null() || is_scalar(value));
        all.iter()
            .find(|(_, wanted)| !is_flat(wanted))
            .map_or(Ok(()), |(key, _)| Err(not_flat("filters", key)))?;
        Ok(Self(all))
    }

    /// Whether it lets everything through.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What the agent and application that these name may see: their own, and what belongs to none.
    pub(crate) fn around(metadata: &Metadata) -> Self {
        let own =
            |key: &&str| Some(((*key).to_owned(), [values(metadata.get(key)?), &[Value::Null]].concat()));
        Self(SHORT_KEYS[..2].iter().filter_map(own).collect())
    }

    pub(crate) fn matches(&self, metadata: &Metadata) -> bool {
        self.0.iter().all(|(key, wanted)| {
            let own = values(metadata.get(key).unwrap_or(&Value::Null));
            own.iter().any(|own| wanted.iter().any(|wanted| is_equal(own, wanted)))
        })
    }
}

fn values(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn is_scalar(value: &Value) -> bool {
    value.is_string() || value.is_number() || value.is_boolean()
}

/// JavaScript writes 2.0 as 2. Whole numbers are compared exactly, since long ids differ in digits that a float loses.
fn is_equal(a: &Value, b: &Value) -> bool {
    a == b || ((a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64())
}

fn not_flat(field: &'static str, key: &str) -> Error {
    let key = text::clip(key, 60);
    Error::invalid(
        field,
        format!("must be flat: {key:?} takes a string, a number, a boolean or a list of them"),
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_key_must_match_one_of_its_values() {
        let metadata =
            Metadata::new(json!({"agent_id": "shop", "topic": ["food", "wine"], "n": 2, "gone": null}))
                .unwrap();
        for (filters, expected) in [
            (json!({}), true),
            (json!({"agent_id": "shop", "topic": "wine", "n": 2.0}), true),
            (json!({"agent_id": ["bank", "shop"], "gone": null, "other": ["x", null]}), true),
            (json!({"agent_id": "shop", "topic": "cars"}), false),
            (json!({"agent_id": null}), false),
            (json!({"agent_id": []}), false),
            (json!({"n": "2"}), false),
        ] {
            assert_eq!(Filters::new(filters.clone()).unwrap().matches(&metadata), expected, "{filters}");
        }
    }

    #[test]
    fn what_is_nested_is_refused() {
        assert!(
            Metadata::new(json!({"a": {"b": 1}})).is_err() && Metadata::new(json!({"a": [null]})).is_err()
        );
        assert!(Filters::new(json!({"AND": [{"a": 1}]})).unwrap_err().to_string().contains("\"AND\""));
    }
}
