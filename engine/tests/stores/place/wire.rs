//! A link with latency, which counts how requests overlap on it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::{Fate, Place, SimStore};

const LATENCY: Duration = Duration::from_millis(20);

/// What a link has carried.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wire {
    pub requests: usize,
    /// How often a request began just after another had ended.
    pub round_trips: usize,
    pub most_in_flight: usize,
    in_flight: usize,
    is_sending: bool,
}

impl Wire {
    /// `place` as seen over a link, and a way to measure work that uses it.
    pub fn to(place: &Place) -> (Place, impl Fn(&mut dyn FnMut()) -> Self + use<>) {
        let far_end = place.objects.other_client();
        let near = Place::of(SimStore::over(Arc::new(far_end.clone())));
        let near_end = near.objects.clone();
        let measure = move |work: &mut dyn FnMut()| {
            let wire = Arc::new(Mutex::new(Self::default()));
            let (starts, ends) = (wire.clone(), wire.clone());
            near_end.set_hook(move |_| starts.lock().unwrap().start());
            far_end.set_hook(move |_| ends.lock().unwrap().end());
            work();
            near_end.clear_hook();
            far_end.clear_hook();
            *wire.lock().unwrap()
        };
        (near, measure)
    }

    fn start(&mut self) -> Fate {
        self.requests += 1;
        self.round_trips += usize::from(!std::mem::replace(&mut self.is_sending, true));
        self.in_flight += 1;
        self.most_in_flight = self.most_in_flight.max(self.in_flight);
        Fate::Delay(LATENCY)
    }

    fn end(&mut self) -> Fate {
        (self.in_flight, self.is_sending) = (self.in_flight.saturating_sub(1), false);
        Fate::Succeed
    }
}
