# Adds up the values of each run of equal keys.
BEGIN { FS = OFS = "\t" }

# Joining "" makes awk compare text: as numbers, 1 and 1.0 would be the same word.
NR > 1 && $1 "" != word { print word, total; total = 0 }
{ word = $1 ""; total += $2 }
END { if (NR) print word, total }
