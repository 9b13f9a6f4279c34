//! From SVG to PDF and PNG, with the embedded fonts and no other.

use std::sync::{Arc, LazyLock};

use krilla::Document;
use krilla::page::PageSettings;
use krilla_svg::{SurfaceExt, SvgSettings};
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{self, Tree, fontdb};

use crate::draw::text::font_data;
use crate::{Error, Font};

const POINTS_PER_INCH: f32 = 72.0;
const PNG_DOTS_PER_INCH: f32 = 300.0;

static FONTS: LazyLock<Arc<fontdb::Database>> = LazyLock::new(|| {
    let mut fonts = fontdb::Database::new();
    let mut load = |font| {
        let faces = fonts.load_font_source(fontdb::Source::Binary(Arc::new(font_data(font))));
        let family = faces
            .first()
            .and_then(|id| fonts.face(*id)?.families.first());
        family.map(|(name, _)| name.clone()).unwrap_or_default()
    };
    let [sans, serif] = [load(Font::Sans), load(Font::Serif)];
    fonts.set_sans_serif_family(sans);
    fonts.set_serif_family(serif);
    Arc::new(fonts)
});

fn failed(cause: impl ToString) -> Error {
    Error::Draw(cause.to_string())
}

/// A parsed picture, whose unit is the point.
pub struct Picture(Tree);

impl Picture {
    pub fn parse(svg: &str) -> Result<Self, Error> {
        let options = usvg::Options {
            dpi: POINTS_PER_INCH,
            fontdb: FONTS.clone(),
            ..Default::default()
        };
        Tree::from_str(svg, &options).map(Self).map_err(failed)
    }

    pub fn to_pdf(&self) -> Result<Vec<u8>, Error> {
        let size = krilla::geom::Size::from_wh(self.0.size().width(), self.0.size().height());
        let size = size.ok_or_else(|| failed("it is empty"))?;
        // pdflatex writes PDF 1.5, and warns about any later version that it includes.
        let configuration = krilla::configure::ConfigurationBuilder::new()
            .with_version(krilla::configure::PdfVersion::Pdf15)
            .finish()
            .map_err(|cause| failed(format!("{cause:?}")))?;
        let mut document = Document::new_with(krilla::SerializeSettings {
            configuration,
            ..Default::default()
        });
        let mut page = document.start_page_with(PageSettings::new(size));
        let mut surface = page.surface();
        surface.draw_svg(&self.0, size, SvgSettings::default());
        surface.finish();
        page.finish();
        document
            .finish()
            .map_err(|cause| failed(format!("{cause:?}")))
    }

    pub fn to_png(&self) -> Result<Vec<u8>, Error> {
        let zoom = PNG_DOTS_PER_INCH / POINTS_PER_INCH;
        let size = self.0.size();
        let pixels = |points: f32| (points * zoom).round() as u32;
        let pixmap = Pixmap::new(pixels(size.width()), pixels(size.height()));
        let mut pixmap = pixmap.ok_or_else(|| failed("it is too large for a PNG"))?;
        pixmap.fill(resvg::tiny_skia::Color::WHITE);
        let transform = Transform::from_scale(zoom, zoom);
        resvg::render(&self.0, transform, &mut pixmap.as_mut());
        // tiny-skia's own encoder records no resolution, without which LaTeX assumes 72 dots an inch.
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, pixmap.width(), pixmap.height());
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_compression(png::Compression::Fast);
        let per_metre = (PNG_DOTS_PER_INCH / 0.0254).ceil() as u32;
        encoder.set_pixel_dims(Some(png::PixelDimensions {
            xppu: per_metre,
            yppu: per_metre,
            unit: png::Unit::Meter,
        }));
        encoder
            .write_header()
            .and_then(|mut writer| writer.write_image_data(pixmap.data()))
            .map_err(failed)?;
        Ok(bytes)
    }
}
