"""Source demos, their skills, and the keypoint constraints drawn from them."""
