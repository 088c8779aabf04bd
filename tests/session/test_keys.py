"""Real key events in a real window: held keys, other layouts, the key test and focus."""

import subprocess
from contextlib import contextmanager

import pytest
from session.desk import needs_xvfb
from session.simulated_lab import MTS
from session.windowed_lab import P1, begin, press_each_key, quick, trials_of

pytestmark = [needs_xvfb, pytest.mark.slow]


def test_held_keys_and_escape(desk, small):
    quick(small, MTS, sample_ms=800, test_ms=800)
    desk.start(small, "run", MTS, *P1, "--rehearse", hz=None, in_step=True)
    begin(desk)
    desk.until("faces")
    desk.key("f", "down")  # held from before test onset, so that it repeats during the test
    desk.until("faces")
    desk.until("cross")
    desk.key("f", "up")
    desk.until("faces")
    desk.until("faces")
    desk.key("x")
    desk.key("j", "down")  # never let go within its trial
    desk.until("cross")
    desk.key("j", "up")
    desk.key("Escape")
    begin(desk)  # goes on
    desk.until("faces")
    desk.key("Escape")
    desk.until("page")
    desk.answer_page("q")
    status, output = desk.finish()
    assert status
    assert "--participant P1 --rig paper --resume --rehearse" in output
    assert trials_of(small, "rehearsal")["key"].fillna("-").str.cat() == "-j"


# Physical keys, by what a US keyboard has on them.
Q, A, F, J, ONE, CAPS_LOCK, RIGHT_SHIFT, PAD_1 = 24, 38, 41, 44, 10, 66, 62, 87


def answer_each(desk, *trials):
    begin(desk)
    for keys in trials:
        desk.until("faces")
        desk.until("faces")
        for key in keys:
            desk.key(key)


@contextmanager
def layouts(desk, names):
    """Caps Lock switches to the next."""
    command = ["setxkbmap", "-display", desk.name, "-option", ""]
    subprocess.run([*command, "-option", "grp:caps_toggle", names], check=True)
    try:
        yield
    finally:
        subprocess.run([*command, "us"], check=True)


def test_a_russian_keyboard_answers_and_stops(desk, small):
    quick(small, MTS)
    with layouts(desk, "ru"):
        desk.start(small, "run", MTS, *P1, in_step=True)
        press_each_key(desk, F, J)
        answer_each(desk, [J], [F])
        desk.until("cross")
        desk.key("Escape")
        desk.until("page")
        desk.answer_page(Q)
        assert "Stopped before the end" in desk.finish()[1]
    assert trials_of(small)["key"].tolist() == ["j", "f"]


def test_keys_follow_the_active_layout_until_they_have_been_tested(desk, small):
    quick(small, MTS, blocks=1, trials_per_block=3, left='"a"', right='"1"')
    with layouts(desk, "us,fr"):
        desk.start(small, "run", MTS, *P1, in_step=True)
        desk.until("page")
        desk.answer_page(CAPS_LOCK, A, Q)  # in French, Q and then A
        press_each_key(desk, ONE)  # without the shift that French needs
        answer_each(desk, [A, ONE], [CAPS_LOCK, A, ONE], [Q])
        begin(desk)
        assert desk.finish()[0] == 0
    assert trials_of(small)["key"].astype(str).tolist() == ["1", "1", "a"]


def test_the_number_pad_and_modifiers_answer(desk, small):
    quick(small, MTS, blocks=1, trials_per_block=2, left='"num_1"', right='"rshift"')
    desk.start(small, "run", MTS, *P1, "--rehearse", hz=None, in_step=True)
    answer_each(desk, [ONE, RIGHT_SHIFT], ["Shift_L", PAD_1])
    begin(desk)
    assert desk.finish()[0] == 0
    assert trials_of(small, "rehearsal")["key"].tolist() == ["rshift", "num_1"]


def test_a_dead_key_is_named_before_any_trial_and_the_id_stays_free(desk, small):
    desk.start(small, "run", MTS, *P1, in_step=True)
    press_each_key(desk, "f")
    desk.until("page")
    desk.answer_page("space", "space", "Escape")
    status, output = desk.finish()
    assert status
    assert "before a press of J arrived" in output
    assert not list(small.glob("participants/*/*/P1"))


def test_losing_the_keyboard_pauses(desk, small):
    from Xlib import X

    quick(small, MTS, blocks=1, trials_per_block=1)
    desk.start(small, "run", MTS, *P1, "--rehearse", hz=None, in_step=True)
    begin(desk)
    desk.until("faces")
    desk.window().set_input_focus(X.RevertToPointerRoot, X.CurrentTime)
    desk.x.set_input_focus(X.NONE, X.RevertToPointerRoot, X.CurrentTime)
    desk.x.sync()
    desk.until("page")
    desk.answer_page("space", "q")  # typed elsewhere
    desk.x.set_input_focus(X.PointerRoot, X.RevertToPointerRoot, X.CurrentTime)
    desk.answer_page()
    begin(desk)  # the closing screen
    assert desk.finish()[0] == 0
    assert trials_of(small, "rehearsal")["after_pause"].tolist() == [1]
