//! Documents of equal size whose schemas refer to each other in different ways.

use serde_json::{Map, Value, json};

use crate::load::Expected;
use crate::workloads::{Size, Workload};

/// How many fields of each schema may refer to another.
const LINKS: usize = 8;

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Separate,
    Chain,
    /// Written out, a schema is twice as large as the next.
    Doubling,
    Cycles,
}

/// As many operations as schemas, each with its own for a body.
#[derive(Clone, Copy)]
pub struct Generated {
    pub shape: Shape,
    pub operations: usize,
}

fn schema_name(index: usize) -> String {
    format!("Thing{index:04}")
}

fn reference(index: usize) -> Value {
    json!({"$ref": format!("#/components/schemas/{}", schema_name(index))})
}

impl Generated {
    /// The schema that this link of this schema refers to.
    fn target(self, schema: usize, link: usize) -> Option<usize> {
        let next = Some(schema + 1).filter(|next| *next < self.operations);
        match self.shape {
            Shape::Separate => None,
            Shape::Chain => next.filter(|_| link == 0),
            Shape::Doubling => next.filter(|_| link < 2),
            // A de Bruijn graph, in which a few steps lead from any schema to any other.
            Shape::Cycles => Some((schema * LINKS + link) % self.operations),
        }
    }

    fn schema(self, index: usize) -> Value {
        // The bound makes each schema differ from the others.
        let mut properties = json!({"name": {"type": "string", "maxLength": 1000 + index}});
        // It has as many bytes as a reference.
        let plain = || json!({"type": "string", "description": "A note."});
        for link in 0..LINKS {
            properties[format!("link{link}")] =
                self.target(index, link).map_or_else(plain, reference);
        }
        json!({"type": "object", "required": ["name"], "properties": properties})
    }

    pub fn document(self) -> Value {
        let (mut paths, mut schemas) = (Map::new(), Map::new());
        for index in 0..self.operations {
            let content = json!({"application/json": {"schema": reference(index)}});
            let operation = json!({
                "operationId": format!("store_{index}"),
                "requestBody": {"required": true, "content": content},
                "responses": {"200": {"description": "The thing.", "content": content}},
            });
            paths.insert(format!("/things/{index}"), json!({"post": operation}));
            schemas.insert(schema_name(index), self.schema(index));
        }
        json!({
            "openapi": "3.1.0",
            "info": {"title": "Things", "version": "1.0.0"},
            "paths": paths,
            "components": {"schemas": schemas},
        })
    }

    /// One of every tool, with arguments that follow a reference where there is one.
    pub fn calls(self) -> Vec<Workload> {
        let call = |index| {
            let linked = self.target(index, 0).map_or(json!("inner"), |_| json!({"name": "inner"}));
            let thing = json!({"name": "outer", "link0": linked});
            Size::Small.call(&format!("store_{index}"), thing.clone(), Expected::Structured(thing))
        };
        (0..self.operations).map(call).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shapes_are_of_equal_size() {
        let bytes = |shape| Generated { shape, operations: 200 }.document().to_string().len();
        for shape in [Shape::Chain, Shape::Doubling, Shape::Cycles] {
            assert_eq!(bytes(shape), bytes(Shape::Separate));
        }
    }
}
