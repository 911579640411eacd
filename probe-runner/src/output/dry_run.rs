//! A dry run shows the facts of each target under its probe's name.

use engine::workflows::run::Preview;
use model::text::escape::{plain, plain_lines};
use serde_json::{Value, json};

use super::phrases::{join_lines, json_lines};

pub fn text(previews: &[Preview]) -> String {
    let mut lines = Vec::new();
    for preview in previews {
        let probe = plain(&preview.probe);
        let fallback = if preview.is_fallback {
            ", fallback"
        } else {
            ""
        };
        lines.push(format!("{probe} ({}{fallback}), not run", preview.kind));
        for (name, value) in &preview.facts {
            lines.push(format!("  {name:<16} {}", plain_lines(value)));
        }
    }
    join_lines(lines)
}

pub fn json(previews: &[Preview]) -> String {
    let objects: Vec<_> = previews.iter().map(object).collect();
    json_lines(&objects)
}

fn object(preview: &Preview) -> Value {
    let mut object = json!({
        "probe": preview.probe,
        "kind": preview.kind,
        "fallback": preview.is_fallback,
    });
    for (name, value) in &preview.facts {
        object[name] = json!(value);
    }
    object
}
