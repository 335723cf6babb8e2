"""A door with a camera: video in, one decision for each visit, proof of a living eye, live enrolment and a screen."""
