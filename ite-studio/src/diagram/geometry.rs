//! Boxes, and the lines between them, in pixels.

#[derive(Clone, Copy, Default)]
pub struct Frame {
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
}

impl Frame {
    pub fn middle(self) -> (i32, i32) {
        (self.x + self.width / 2, self.y + self.height / 2)
    }
}

pub struct Line {
    /// SVG paths: the line, and its arrow's head.
    pub path: String,
    pub tip: String,
    pub label_at: (i32, i32),
}

#[derive(Clone, Copy)]
pub enum Route {
    Down,
    Right,
    /// Out on the right, along the lane at this x, and in on the right.
    Around(i32),
    /// The same on the left.
    Back(i32),
    Hidden,
}

pub fn line(from: Frame, to: Frame, route: Route) -> Option<Line> {
    let ((from_x, from_y), (to_x, to_y)) = (from.middle(), to.middle());
    let (bottom, right, to_right) = (from.y + from.height, from.x + from.width, to.x + to.width);
    let path = match route {
        Route::Hidden => return None,
        Route::Down if from_x == to_x => format!("M{from_x} {bottom}V{}", to.y),
        Route::Down => format!("M{from_x} {bottom}V{to_y}H{to_right}"),
        Route::Right if from_y == to_y => format!("M{right} {from_y}H{}", to.x),
        Route::Right => format!("M{right} {from_y}H{to_x}V{}", to.y),
        Route::Around(lane) => {
            format!("M{right} {from_y}H{lane}V{to_y}H{}", if lane < to.x { to.x } else { to_right })
        }
        Route::Back(lane) => format!("M{} {from_y}H{lane}V{to_y}H{}", from.x, to.x),
    };
    let tip = match route {
        Route::Down if from_x == to_x => format!("M{to_x} {}l-4-7h8z", to.y),
        Route::Right if from_y != to_y => format!("M{to_x} {}l-4-7h8z", to.y),
        Route::Right | Route::Back(_) => format!("M{} {to_y}l-7-4v8z", to.x),
        Route::Around(lane) if lane < to.x => format!("M{} {to_y}l-7-4v8z", to.x),
        _ => format!("M{to_right} {to_y}l7-4v8z"),
    };
    let label_at = if matches!(route, Route::Down) {
        (from_x + 7, bottom + 13)
    } else {
        (right + 5, from_y - 5)
    };
    Some(Line { path, tip, label_at })
}
