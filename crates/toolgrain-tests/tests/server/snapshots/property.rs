//! A validator checks the verdicts on random pairs of schemas.

use fastrand::Rng;
use serde_json::{Value, json};

use super::compare_saved;

/// Makes choices from a seed. Two dice with one seed differ only in the choice at `slip`, so they
/// make schemas that are nearly the same.
struct Dice {
    rng: Rng,
    count: usize,
    slip: Option<usize>,
}

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.count += 1;
        (self.rng.usize(..limit) + usize::from(self.slip == Some(self.count))) % limit
    }

    fn maybe(&mut self, schema: &mut Value, keyword: &str, options: Value) {
        if let Some(value) = options.get(self.below(options.as_array().unwrap().len() * 2)) {
            schema[keyword] = value.clone();
        }
    }

    fn schema(&mut self, depth: usize) -> Value {
        let mut schema = json!({});
        match self.below(if depth == 0 { 3 } else { 9 }) {
            0 => {
                self.maybe(&mut schema, "type", json!(["integer", "number", ["integer", "null"]]));
                self.maybe(&mut schema, "minimum", json!([0, 1]));
                self.maybe(&mut schema, "exclusiveMaximum", json!([2, 3]));
            }
            1 => {
                schema["type"] = "string".into();
                self.maybe(&mut schema, "maxLength", json!([1, 2]));
                self.maybe(&mut schema, "pattern", json!(["^a", "b"]));
            }
            2 => self.maybe(&mut schema, "enum", json!([["a"], ["a", "b", 1], [1, null]])),
            3 => {
                schema = json!({ "type": "array", "items": self.schema(depth - 1) });
                self.maybe(&mut schema, "minItems", json!([0, 1]));
                self.maybe(&mut schema, "prefixItems", json!([[{}], [{ "type": "string" }]]));
            }
            kind @ 4..=6 => {
                let keyword = ["anyOf", "allOf", "oneOf"][kind - 4];
                schema[keyword] = json!([self.schema(depth - 1), self.schema(depth - 1)]);
            }
            _ => schema = self.object(depth),
        }
        schema
    }

    /// Always with a rule for other fields, since an open struct may gain any field.
    fn object(&mut self, depth: usize) -> Value {
        let others = json!([false, false, true, { "type": "integer" }])[self.below(4)].take();
        let mut schema =
            json!({ "type": "object", "properties": {}, "additionalProperties": others });
        for name in ["a", "b"] {
            let options = json!([self.schema(depth - 1), { "$ref": "#" }]);
            self.maybe(&mut schema["properties"], name, options);
        }
        self.maybe(&mut schema, "required", json!([["a"], []]));
        schema
    }
}

fn sample(rng: &mut Rng, depth: usize) -> Value {
    match rng.usize(..if depth == 0 { 1 } else { 4 }) {
        0 | 1 => json!([null, true, -1, 0, 1, 1.5, 2, 3, "", "a", "b", "ab", "abc"])
            [rng.usize(..13)]
        .take(),
        2 => (0..rng.usize(..3)).map(|_| sample(rng, depth - 1)).collect(),
        _ => object(rng, depth),
    }
}

fn object(rng: &mut Rng, depth: usize) -> Value {
    let mut object = json!({});
    for (name, percent) in [("a", 60), ("b", 40), ("c", 10)] {
        if rng.u8(..100) < percent {
            object[name] = sample(rng, depth - 1);
        }
    }
    object
}

#[test]
fn a_compatible_schema_takes_the_values_that_clients_send_and_gives_those_they_expect() {
    let mut rng = Rng::with_seed(7);
    let samples: Vec<_> = (0..600).map(|_| object(&mut rng, 3)).collect();
    let (mut compatible, mut accepted) = (0, 0);
    for seed in 0..2000 {
        let mut dice = Dice { rng: Rng::with_seed(seed), count: 0, slip: None };
        let one = dice.object(3);
        let slip = Some(rng.usize(1..=dice.count));
        let other = Dice { rng: Rng::with_seed(seed), count: 0, slip }.object(3);
        for (narrow, wide) in [(&one, &other), (&other, &one)] {
            let is_compatible = compare_saved("inputSchema", narrow, wide).is_compatible()
                || compare_saved("outputSchema", wide, narrow).is_compatible();
            if one == other || !is_compatible {
                continue;
            }
            compatible += 1;
            let [sends, takes] = [narrow, wide].map(|it| jsonschema::validator_for(it).unwrap());
            for value in samples.iter().filter(|value| sends.is_valid(value)) {
                accepted += 1;
                assert!(takes.is_valid(value), "seed {seed}: {value}\n{narrow}\n{wide}");
            }
        }
    }
    assert!(compatible > 300 && accepted > 30_000, "only {compatible} pairs and {accepted} values");
}
