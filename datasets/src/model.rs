//! The ONNX files of a classifier.

use std::borrow::Cow;
use std::io::Read;

use crate::input::{Member, Members};
use crate::synthetic::Keys;
use crate::{Error, PatternSpec, input};

/// All files of a model together.
const MOST_BYTES: u64 = 1_000_000_000;

/// Each generator's files, trained on `synthetic:lengths` by `scripts/train_classifier.py`.
#[rustfmt::skip]
const BUILTIN: [(&str, &str, &[u8]); 6] = [
    ("shufflenet", "f32.onnx", include_bytes!("../models/f32.onnx")),
    ("shufflenet", "f16.onnx", include_bytes!("../models/f16.onnx")),
    ("shufflenet", "dynamic.onnx", include_bytes!("../models/dynamic.onnx")),
    ("shufflenet", "int8.onnx", include_bytes!("../models/int8.onnx")),
    ("tree", "tree.onnx", include_bytes!("../models/tree.onnx")),
    ("forest", "forest.onnx", include_bytes!("../models/forest.onnx")),
];

/// A model in one precision.
#[derive(Clone, Debug)]
pub struct ModelFile {
    /// What messages call it.
    pub name: String,
    /// Its content.
    pub bytes: Cow<'static, [u8]>,
}

impl ModelFile {
    /// Reads a file, the `.onnx` files of a folder, or `synthetic:shufflenet`, `tree` or `forest`.
    pub fn load_all(spec: &PatternSpec) -> Result<Vec<Self>, Error> {
        crate::flows::plain::check_patterns(spec)?;
        if spec.is_synthetic() {
            let keys = Keys::split(&spec.source);
            let own = BUILTIN.iter().filter(|(kind, ..)| *kind == keys.kind);
            let files = Vec::from_iter(own.map(|&(_, name, bytes)| Self {
                name: name.into(),
                bytes: bytes.into(),
            }));
            if files.is_empty() {
                let known = ["shufflenet", "tree", "forest"];
                return Err(keys.refuse(Error::unknown("model", &keys.kind, &known)));
            }
            keys.allow(&[])?;
            return Ok(files);
        }
        let mut files = Vec::new();
        let mut room = MOST_BYTES;
        for member in Members::of(&spec.source)? {
            let member = member?;
            if !input::unpacked_name(&member.place).ends_with(".onnx")
                && member.place != spec.source
            {
                continue;
            }
            let Member {
                place: name,
                stream,
                ..
            } = member.readable()?;
            let too_large =
                || Error::input(&name, "a model's files may have 1 GB at most, together");
            if std::fs::metadata(&name).is_ok_and(|file| file.len() > room) {
                return Err(too_large());
            }
            let mut bytes = Vec::new();
            stream
                .take(room + 1)
                .read_to_end(&mut bytes)
                .map_err(|error| Error::io(&name, &error))?;
            room = room.checked_sub(bytes.len() as u64).ok_or_else(too_large)?;
            files.push(Self {
                name,
                bytes: bytes.into(),
            });
        }
        if files.is_empty() {
            return Err(Error::input(&spec.source, "it holds no .onnx file"));
        }
        Ok(files)
    }
}
