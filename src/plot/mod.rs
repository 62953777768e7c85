//! Pictures as SVG text.
//!
//! Colours are Okabe and Ito's, and series differ in shape too, so they survive colour
//! blindness. A picture's size does not grow with the rows. Names are drawn as text, and a long
//! one is wrapped, never cut.
//!
//! ```
//! use condmean::{Character, SooRanker, plot};
//!
//! let characters = [Character::new("<b>&", ["a", "a", "b"])?];
//! let svg = plot::ranking(&SooRanker::new().rank(&[1.0, 2.0, 6.0], &characters)?, None)?;
//! assert!(svg.starts_with("<svg") && svg.contains("&lt;b&gt;&amp;"));
//! # Ok::<(), condmean::Error>(())
//! ```

mod canvas;
mod classes;
mod discriminant;
#[cfg(feature = "explain")]
mod effects;
mod histograms;
mod roc;
mod steps;

pub use self::classes::classes;
pub use self::discriminant::{axes, boundary, scores};
#[cfg(feature = "explain")]
pub use self::effects::effects;
pub use self::histograms::{histogram, random_subsets};
pub use self::roc::roc;
pub use self::steps::{cross_validated_ranking, ranking};
