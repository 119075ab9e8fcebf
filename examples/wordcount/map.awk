# Writes each word with the value 1.
{ for (i = 1; i <= NF; i++) print $i "\t1" }
