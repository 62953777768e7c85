//! The layout of format 3, which format 4 extends.
//!
//! Nothing here may be renamed, reordered or retyped: text formats store the names, and binary ones the
//! order. The live types are free to change, since each has a frozen twin here.

use serde::{Deserialize, Serialize};

use crate::decomposition::class_table::ClassTable;
use crate::decomposition::stored::StoredDecomposition;
use crate::explain::{
    axis, calendar, coefficient, effect, explanation, link, product, reason, slopes,
};
use crate::input::bins::Bins;
use crate::input::levels::Levels;

/// Converts between a live value and its frozen twin, also inside an `Option` or a `Vec`.
pub(super) trait Twin<Other> {
    fn twin(self) -> Other;
}

impl<T: Twin<Other>, Other> Twin<Option<Other>> for Option<T> {
    fn twin(self) -> Option<Other> {
        self.map(T::twin)
    }
}

impl<T: Twin<Other>, Other> Twin<Vec<Other>> for Vec<T> {
    fn twin(self) -> Vec<Other> {
        self.into_iter().map(T::twin).collect()
    }
}

/// Declares a frozen type, and its conversions from and to the live one. In a struct, `stored = live`
/// pairs the names of a field, and `.twin` marks one whose own type is frozen too.
macro_rules! frozen {
    (struct $name:ident = $live:path { $($field:ident = $live_field:ident $(.$twin:ident)?: $type:ty),+ $(,)? }) => {
        #[derive(Clone, Serialize, Deserialize)]
        pub(super) struct $name {
            $(pub(super) $field: $type),+
        }
        impl Twin<$name> for $live {
            fn twin(self) -> $name {
                $name { $($field: self.$live_field$(.$twin())?),+ }
            }
        }
        impl Twin<$live> for $name {
            fn twin(self) -> $live {
                $live { $($live_field: self.$field$(.$twin())?),+ }
            }
        }
    };
    (enum $name:ident = $module:ident::$live:ident { $($variant:ident $({ $($field:ident: $type:ty),+ })?),+ $(,)? }) => {
        #[derive(Clone, Serialize, Deserialize)]
        pub(super) enum $name {
            $($variant $({ $($field: $type),+ })?),+
        }
        impl Twin<$name> for $module::$live {
            fn twin(self) -> $name {
                match self {
                    $(Self::$variant $({ $($field),+ })? => $name::$variant $({ $($field),+ })?),+
                }
            }
        }
        impl Twin<$module::$live> for $name {
            fn twin(self) -> $module::$live {
                match self {
                    $(Self::$variant $({ $($field),+ })? => $module::$live::$variant $({ $($field),+ })?),+
                }
            }
        }
    };
}
pub(super) use frozen;

/// `Added` is what a later format puts at the end. Format 3 has `()` there, which takes no room.
#[derive(Serialize, Deserialize)]
pub(super) struct Explanation<Added> {
    #[serde(skip_deserializing)]
    pub(super) version: u32,
    pub(super) inverse_link: InverseLink,
    pub(super) effects: Vec<StoredEffect>,
    pub(super) left_out: Vec<LeftOut>,
    pub(super) checks: OnNewRows,
    pub(super) remarks: Remarks,
    pub(super) cluster_count: Option<usize>,
    pub(super) decomposition: StoredDecomposition,
    pub(super) axes: Vec<Axis>,
    pub(super) importances: Vec<f64>,
    pub(super) leading_depth: usize,
    pub(super) class_table: ClassTable,
    #[serde(default)]
    pub(super) additions: Added,
}

#[derive(Serialize, Deserialize)]
pub(super) struct LeftOut {
    pub(super) column: String,
    pub(super) reason: Option<Reason>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct StoredEffect {
    pub(super) importance: f64,
    pub(super) standard_error: Option<f64>,
    pub(super) is_clear: bool,
    pub(super) axes: Vec<Axis>,
    /// Each cell's levels, rows and value on the scale of the link.
    pub(super) cells: Vec<(Vec<u32>, u64, f64)>,
    /// Their shifts. Under the identity link these equal the values, and are not listed.
    pub(super) shifts: Vec<f64>,
    pub(super) slopes: Option<Slopes>,
    pub(super) product: Option<Product>,
}

frozen!(enum Link = link::Link { Identity, Log, Logit });

frozen!(struct InverseLink = link::InverseLink {
    link = link.twin: Link,
    mean = mean: f64,
    limits = limits: (f64, f64),
    highest_sum = highest_sum: Option<f64>,
});

frozen!(enum Reason = reason::Reason {
    Identifier, NoClearEffect, TooSmall, Covered { share_alone: f64 }, OverLimit
});

frozen!(struct OnNewRows = explanation::OnNewRows {
    share = share: Option<f64>,
    standard_error = standard_error: Option<f64>,
    area = area: Option<f64>,
    latest = latest: Option<(String, f64)>,
});

frozen!(struct Remarks = explanation::Remarks {
    dominant_row = dominant_row: Option<(usize, f64)>,
    is_set_aside = is_set_aside: bool,
    copies = copies: u64,
    worst_row = worst_row: Option<(usize, f64)>,
    unseen_share = unseen_share: Option<f64>,
});

frozen!(enum Part = calendar::Field {
    Value, Trend, Weekday, DayOfYear, Hour, DayOfMonth, Month, TimeOfDay
});

frozen!(enum Lookup = axis::Lookup {
    Labels { levels: Levels, has_other: bool },
    Bins { bins: Bins, is_whole: bool },
});

frozen!(struct Axis = axis::Axis {
    source = source: String,
    part = field.twin: Part,
    lookup = lookup.twin: Lookup,
    spans = spans: Vec<[f64; 2]>,
});

frozen!(struct Slopes = slopes::Slopes {
    half_width = half_width: f64,
    range = range: [f64; 2],
    beyond = beyond: [f64; 2],
    reach = reach: [f64; 2],
    of_bins = of_bins: Vec<(f64, f64)>,
});

frozen!(struct Factor = product::Scaling { origin = origin: f64, half_width = half_width: f64 });

frozen!(struct Product = product::Product {
    factors = scalings.twin: Vec<Option<Factor>>,
    reach = reach: [f64; 2],
    of_cells = of_cells: Vec<(f64, f64)>,
    has_steps = has_steps: bool,
});

frozen!(struct Entry = effect::Entry {
    levels = levels: Vec<u32>,
    rows = rows: u64,
    shift = shift: f64,
    part = value: f64,
});

/// An effect that is serialised by itself, for other programs to read.
#[derive(Serialize)]
pub(in crate::explain) struct Effect {
    columns: Vec<String>,
    importance: f64,
    standard_error: Option<f64>,
    is_clear: bool,
    link: Link,
    axes: Vec<Axis>,
    entries: Vec<Entry>,
    slopes: Option<Slopes>,
    product: Option<Product>,
    coefficients: Vec<coefficient::Coefficient>,
}

impl From<effect::Effect> for Effect {
    fn from(live: effect::Effect) -> Self {
        Self {
            coefficients: live.coefficients(),
            columns: live.columns,
            importance: live.importance,
            standard_error: live.standard_error,
            is_clear: live.is_clear,
            link: live.link.twin(),
            axes: live.axes.twin(),
            entries: live.entries.twin(),
            slopes: live.slopes.twin(),
            product: live.product.twin(),
        }
    }
}
