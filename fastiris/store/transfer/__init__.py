"""Move rows out of a gallery and towards another. Which of them may come in is decided in `enrolment`."""
