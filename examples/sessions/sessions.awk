# Reads visitor, time and page, with each visitor's requests together and in order of time.
# It never holds more than one line, however long a visit is.

function report() {
	if (pages)
		print visitor, start, latest - start, pages
	pages = 0
}

BEGIN { FS = OFS = "\t" }
$1 "" != visitor || $2 - latest > ENVIRON["gap"] + 0 { report() }
!pages { visitor = $1 ""; start = $2 }
{ latest = $2; pages++ }
END { report() }
