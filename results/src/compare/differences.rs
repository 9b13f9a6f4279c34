//! What differs between two runs in machine, data and method.

use indexmap::{IndexMap, IndexSet};

use crate::caveats::some_of;
use crate::{DataSet, Machine, Manifest};

fn facts(manifest: &Manifest) -> IndexMap<String, IndexSet<String>> {
    let mut facts: IndexMap<String, IndexSet<String>> = IndexMap::new();
    let mut add = |what: &str, value: String| {
        facts.entry(what.into()).or_default().insert(value);
    };
    add("wattmatch", manifest.tool_version.clone());
    for m in &manifest.machines {
        add("Machine", m.name.clone());
        add("Memory", format!("{} MB", m.memory_mb));
        add("System", m.os.clone());
        for sensor in &m.sensors {
            add("Sensors", sensor.name.clone());
        }
        let with_method = Machine {
            method: Some(manifest.method_of(m).clone()),
            ..m.clone()
        };
        for (what, value) in with_method.setup() {
            // The release has its own line.
            if value != manifest.release() {
                add(&what, value);
            }
        }
    }
    for set in &manifest.data_sets {
        let what = format!("Data set {} ({})", set.name, set.label());
        let DataSet { bytes, sha256, .. } = set;
        add(&what, format!("{bytes} bytes with SHA-256 {sha256:.12}"));
    }
    facts
}

pub fn differences(a: &Manifest, b: &Manifest) -> Vec<String> {
    let (a, b) = (facts(a), facts(b));
    let text = |values: Option<&IndexSet<String>>| {
        values.map_or("none".into(), |values| some_of(values, 4))
    };
    let keys: IndexSet<_> = a.keys().chain(b.keys()).collect();
    let differing = keys.into_iter().filter(|what| a.get(*what) != b.get(*what));
    let says = |what| {
        let [a, b] = [&a, &b].map(|facts| text(facts.get(what)));
        format!("{what}: {a} in A, {b} in B.")
    };
    differing.map(says).collect()
}
