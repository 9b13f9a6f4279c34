//! Writing figures, tables and pages into a folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use wattmatch_results::{Table, write_file};

use crate::draw::{self, Palette, text};
use crate::page::{Block, Page};
use crate::spec::is_file_name;
use crate::{Chart, Error, Figure, Format, Size, Stack};

/// The hash and path of each file that the last report wrote.
const LEDGER: &str = ".report-files";

/// Writes `plots/`, `tables/` and pages in a folder.
pub struct Output {
    dir: PathBuf,
    formats: Vec<Format>,
    size: Size,
    palette: Palette,
    earlier: BTreeMap<String, String>,
    /// The files written so far; those with no hash stay out of the ledger.
    written: BTreeMap<String, Option<String>>,
    pub(crate) keeps_ledger: bool,
    warnings: Vec<String>,
}

fn hash(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

fn is_our_path(path: &str) -> bool {
    let name = path.strip_prefix("plots/").or(path.strip_prefix("tables/"));
    is_file_name(name.unwrap_or(path))
}

impl Output {
    /// With no `formats`, charts are SVG, and PDF too if the `print` feature is on.
    pub fn new(
        dir: &Path,
        formats: &[Format],
        size: Size,
        palette: Palette,
    ) -> Result<Self, Error> {
        let print = cfg!(feature = "print");
        if !print && let Some(format) = formats.iter().find(|format| **format != Format::Svg) {
            return Err(Error::Request(format!(
                "this build cannot write {format}; ask for svg, or build with the `print` feature"
            )));
        }
        let formats = match formats {
            [] if print => vec![Format::Svg, Format::Pdf],
            [] => vec![Format::Svg],
            formats => formats.into(),
        };
        let ledger = fs::read_to_string(dir.join(LEDGER)).unwrap_or_default();
        let entry = |line: &str| {
            let (hash, path) = line.split_once("  ")?;
            is_our_path(path).then(|| (path.into(), hash.into()))
        };
        Ok(Self {
            dir: dir.into(),
            formats,
            size,
            palette,
            earlier: ledger.lines().filter_map(entry).collect(),
            written: BTreeMap::new(),
            keeps_ledger: true,
            warnings: Vec::new(),
        })
    }

    pub(crate) fn write(&mut self, path: &str, bytes: impl AsRef<[u8]>) -> Result<(), Error> {
        if !is_our_path(path) {
            return Err(Error::Request(format!(
                "`{path}` is not a plain file name; use letters, digits, `-`, `_` and `.`"
            )));
        }
        self.written
            .insert(path.into(), self.keeps_ledger.then(|| hash(bytes.as_ref())));
        Ok(write_file(&self.dir.join(path), bytes)?)
    }

    /// Writes a figure and its data under `plots/`, and returns it for a page.
    ///
    /// One that is too tall for a page is split into `NAME`, `NAME-2` and so on.
    pub fn figure(&mut self, figure: &Figure) -> Result<Vec<Block>, Error> {
        let size = figure.size.unwrap_or(self.size);
        let mut blocks = Vec::new();
        let mut pending = vec![figure.clone()];
        while let Some(part) = pending.pop() {
            let canvas = draw::draw(&part, size, &self.palette);
            if canvas.height > size.room()
                && let Some([first, second]) = halves(&part)
            {
                pending.extend([second, first]);
                continue;
            }
            let mut stem = format!("plots/{}", figure.name);
            let mut number = 1;
            while self.written.contains_key(&format!("{stem}.csv")) {
                number += 1;
                stem = format!("plots/{}-{number}", figure.name);
            }
            let svg = canvas.to_svg(size.zoom())?;
            let files = self.pictures(&stem, &svg)?;
            self.write(&format!("{stem}.csv"), part.data().to_csv())?;
            let mut characters = canvas.texts().flat_map(|(text, ..)| text.chars());
            let lacking = characters.find(|c| !text::has_glyph(*c));
            if let Some(c) = lacking.filter(|_| files.iter().any(|file| !file.ends_with(".svg"))) {
                let warning = format!(
                    "the charts' font has no `{c}`, so PDF and PNG show a box; give that name a label"
                );
                self.warnings
                    .extend((!self.warnings.contains(&warning)).then_some(warning));
            }
            blocks.push(Block::Picture {
                svg,
                caption: part.caption,
                name: stem,
            });
        }
        Ok(blocks)
    }

    /// Writes the formats asked for, and any that an earlier report wrote, so that none goes stale.
    fn pictures(&mut self, stem: &str, svg: &str) -> Result<Vec<String>, Error> {
        let path = |format: Format| format!("{stem}.{format}");
        let wanted = |format: &Format| {
            self.formats.contains(format)
                || self.earlier.contains_key(&path(*format))
                    && self.dir.join(path(*format)).exists()
        };
        let mut formats = vec![Format::Svg, Format::Pdf, Format::Png];
        formats.retain(wanted);
        #[cfg(feature = "print")]
        if formats != [Format::Svg] {
            let picture = crate::print::Picture::parse(svg)?;
            if formats.contains(&Format::Pdf) {
                self.write(&path(Format::Pdf), picture.to_pdf()?)?;
            }
            if formats.contains(&Format::Png) {
                self.write(&path(Format::Png), picture.to_png()?)?;
            }
        }
        if formats.contains(&Format::Svg) {
            self.write(&path(Format::Svg), svg)?;
        }
        Ok(formats.into_iter().map(path).collect())
    }

    /// Writes `tables/NAME.md`, `.csv` and `.tex`, and returns the table for a page.
    pub fn table(&mut self, name: &str, table: Table) -> Result<Block, Error> {
        self.write(&format!("tables/{name}.md"), table.to_markdown())?;
        self.write(&format!("tables/{name}.csv"), table.to_csv())?;
        self.write(&format!("tables/{name}.tex"), table.to_latex(name))?;
        Ok(Block::Table(table))
    }

    /// As [`Self::table`], unless the table has no rows.
    pub fn table_if_any(&mut self, name: &str, table: Table) -> Result<Option<Block>, Error> {
        (!table.rows.is_empty())
            .then(|| self.table(name, table))
            .transpose()
    }

    /// Writes `NAME.html`.
    pub fn page(&mut self, name: &str, page: &Page) -> Result<(), Error> {
        self.write(&format!("{name}.html"), page.to_html())
    }

    /// Returns the warnings, leaving all other files as they are.
    pub fn finish(self) -> Vec<String> {
        self.warnings
    }

    /// Also removes what the last report wrote and this one did not, unless it was edited since.
    pub(crate) fn finish_and_tidy(self) -> Result<Vec<String>, Error> {
        for (file, recorded) in &self.earlier {
            let path = self.dir.join(file);
            let is_stale = !self.written.contains_key(file);
            if is_stale && fs::read(&path).is_ok_and(|bytes| hash(&bytes) == *recorded) {
                fs::remove_file(&path)
                    .map_err(|cause| wattmatch_results::Error::Write { path, cause })?;
            }
        }
        let line = |(file, hash): (_, &Option<_>)| Some(format!("{}  {file}\n", hash.as_ref()?));
        let lines = self.written.iter().filter_map(line);
        write_file(&self.dir.join(LEDGER), lines.collect::<String>())?;
        Ok(self.warnings)
    }
}

/// A figure as two of about half its height, if it is of a kind that can be cut.
fn halves(figure: &Figure) -> Option<[Figure; 2]> {
    let panels = match &figure.panels[..] {
        [(title, chart)] => chart_halves(chart)?.map(|chart| vec![(title.clone(), chart)]),
        [] => return None,
        panels => <[_; 2]>::from(panels.split_at(panels.len() / 2)).map(<[_]>::to_vec),
    };
    Some(panels.map(|panels| Figure {
        panels,
        ..figure.clone()
    }))
}

fn chart_halves(chart: &Chart) -> Option<[Chart; 2]> {
    /// Fewer bars than this are not what makes a figure tall.
    const FEW: usize = 6;
    match chart {
        Chart::Bars(grid)
            if grid.categories.len() > 1 && grid.categories.len() * grid.series.len() > FEW =>
        {
            let middle = grid.categories.len() / 2;
            let end = grid.categories.len();
            Some([0..middle, middle..end].map(|part| {
                let mut half = grid.clone();
                for (_, values) in &mut half.series {
                    *values = values.drain(..).take(part.end).skip(part.start).collect();
                }
                half.categories = grid.categories[part].into();
                Chart::Bars(half)
            }))
        }
        Chart::Stack(stack) if stack.rows.len() > FEW => {
            let middle = stack.rows.len() / 2;
            let between_groups = (1..stack.rows.len())
                .filter(|at| stack.rows[at - 1].group != stack.rows[*at].group);
            let cut = between_groups
                .min_by_key(|at| at.abs_diff(middle))
                .unwrap_or(middle);
            Some(<[_; 2]>::from(stack.rows.split_at(cut)).map(|rows| {
                Chart::Stack(Stack {
                    rows: rows.into(),
                    ..stack.clone()
                })
            }))
        }
        _ => None,
    }
}
