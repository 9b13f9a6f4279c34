//! The ONNX files of a classifier.

use std::borrow::Cow;
use std::io::Read;

use crate::synthetic::Keys;
use crate::{Error, PatternSpec, input};

/// All files of a model together.
const MOST_BYTES: u64 = 1_000_000_000;

/// Trained on `synthetic:lengths` by `scripts/train_classifier.py`.
const BUILTIN: [(&str, &[u8]); 4] = [
    ("f32.onnx", include_bytes!("../models/f32.onnx")),
    ("f16.onnx", include_bytes!("../models/f16.onnx")),
    ("dynamic.onnx", include_bytes!("../models/dynamic.onnx")),
    ("int8.onnx", include_bytes!("../models/int8.onnx")),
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
    /// Reads a file, the `.onnx` files of a folder, or `synthetic:shufflenet`.
    pub fn load_all(spec: &PatternSpec) -> Result<Vec<Self>, Error> {
        crate::flows::plain::check_patterns(spec)?;
        if spec.is_synthetic() {
            Keys::of(&spec.source, "shufflenet", &[])?;
            let file = |(name, bytes): (&str, &'static [u8])| Self {
                name: name.into(),
                bytes: bytes.into(),
            };
            return Ok(BUILTIN.map(file).into());
        }
        let mut files = Vec::new();
        let mut room = MOST_BYTES;
        for path in input::files(&spec.source)? {
            let is_onnx = (path.extension()).is_some_and(|end| end.eq_ignore_ascii_case("onnx"));
            if !is_onnx && path.as_os_str() != spec.source.as_str() {
                continue;
            }
            let name = path.display().to_string();
            let mut bytes = Vec::new();
            let fail = |error| Error::io(&name, &error);
            let file = std::fs::File::open(&path).map_err(fail)?;
            let size = file.metadata().map_err(fail)?.len();
            room = room.checked_sub(size).ok_or_else(|| {
                Error::input(&name, "a model's files may have 1 GB at most, together")
            })?;
            file.take(size).read_to_end(&mut bytes).map_err(fail)?;
            let bytes = bytes.into();
            files.push(Self { name, bytes });
        }
        if files.is_empty() {
            return Err(Error::input(&spec.source, "the folder has no .onnx file"));
        }
        Ok(files)
    }
}
