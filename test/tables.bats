load common

# sorts INPUT EXPECTED OPTION...: both are printf formats.
# shellcheck disable=SC2059
sorts() {
	printf "$1" >in
	printf "$2" >expected
	mr-sort "${@:3}" in | cmp - expected
	mr-sort "${@:3}" < <(cat in) | cmp - expected
}

@test "quoted separators, quotes and newlines move whole" {
	sorts '"b,1","x\ny"\n"a ""q""",z\n' '"a ""q""",z\n"b,1","x\ny"\n' --csv -k1,1
	sorts 'x\t"2\t\n"\ny\t1\n' 'y\t1\nx\t"2\t\n"\n' --tsv -k2,2
}

@test "a quote in the middle of a field is just a character" {
	sorts '5" disk,2\n3" disk,1\nbox,3\n' '3" disk,1\n5" disk,2\nbox,3\n' --csv -k2,2n
}

@test "an unclosed quote is an error with its row" {
	printf 'n,t\n1,"a\nb"\n2,"open\n3,c\n' >in
	refused 'in:3: unclosed quote' mr-sort --csv --header in
}

@test "a BOM stays on top, and a last row gets the file's own ending" {
	sorts '\357\273\277n,t\r\n2,b\r\n1,a' '\357\273\277n,t\r\n1,a\r\n2,b\r\n' --csv -k n
	sorts '\357\273\277b\na\n' '\357\273\277a\nb\n' --csv
	sorts 'n,t' 'n,t\n' --csv --header
}

@test "semicolons come with decimal commas, with or without a header" {
	sorts 'n;p\na;10,5\nb;9,75\n' 'n;p\nb;9,75\na;10,5\n' --csv -k p:n
	sorts 'a;1,5\nb;1,25\n' 'b;1,25\na;1,5\n' --csv -k2,2n
	sorts 'p\n1,5\n1,25\n' 'p\n1,25\n1,5\n' --csv -k p:n
}

@test "a point that may separate thousands is refused beside decimal commas" {
	printf 'n;p\na;3,5\nb;1.200\n' >prices.csv
	refused "prices.csv:3: *'1.200' is ambiguous" mr-sort --csv -k p:n prices.csv
	refused "prices.csv:3: *'1.200' is ambiguous" mr-map --csv fields:n:p prices.csv
	sorts 'n;p\na;3.5\nb;1.200\n' 'n;p\nb;1.200\na;3.5\n' --csv -k p:n
}

@test "other separators inside a comma file do not mislead" {
	sorts 'a;x,2\nb;y,1\n' 'b;y,1\na;x,2\n' --csv -k2,2n
	sorts 'n,t\n2,a;b;c\n1,d;e;f\n' 'n,t\n1,d;e;f\n2,a;b;c\n' --csv -k n
}

@test "Excel's sep= line is obeyed and stays on top" {
	sorts 'sep=:\nn:p\na:2\nb:1\n' 'sep=:\nn:p\nb:1\na:2\n' --csv -k p:n
}

@test "names match in any case and with spaces around them" {
	sorts 'n, " GRÖSSE "\na,2\nb,1\n' 'n, " GRÖSSE "\nb,1\na,2\n' --csv -k grösse:n
	sorts 'x,X\n1,2\n2,1\n' 'x,X\n2,1\n1,2\n' --csv -k X
}

@test "an unknown or ambiguous column lists the columns" {
	printf 'name,price,PRICE\na,1,2\n' >in
	refused 'no column is named ?cost?; the columns are ?name?, ?price?' mr-sort --csv -k cost in
	refused '2 columns are named' mr-sort --csv -k Price in
}

@test "a space after every separator is no part of the field" {
	printf 'id, city\n1, Oslo\n2, Lima\n' >in
	[[ $(mr-map fields:city:id in | mr-cat) == $'Oslo\t1\nLima\t2' ]]
	[[ $(mr-split --csv --header -n 2 in | mr-map fields:city:id | mr-cat) == $'Oslo\t1\nLima\t2' ]]
	refused 'add the modifier b' mr-join -k city in in
	echo '3, "Rome, Italy"' >>in
	refused 'space stands between a separator and a quote' mr-sort -k id in
}

@test "empty rows are dropped" {
	sorts '\nn,p\n\nb,1\n,\n \na,2\n\n' 'n,p\na,2\nb,1\n' --csv -k n
}

@test "a title stays above the header" {
	sorts 'Price\n\nname,price\nb,2\na,1\n' 'Price\n\nname,price\na,1\nb,2\n' --csv -k price:n
	sorts 'Sales, 2026;\nname;price\nb;2\na;1\n' 'Sales, 2026;\nname;price\na;1\nb;2\n' --csv -k name
	sorts 'Sales,\nname,price\nb,2\na,1\n' 'Sales,\nname,price\na,1\nb,2\n' --csv --header -k2,2n
}

@test "naming a column is enough to make a table" {
	sorts 'n,p\n"a,9",2\nb,1\n' 'n,p\nb,1\n"a,9",2\n' -k p:n
}

@test "plain lines keep headers and comments on top" {
	sorts 'z\n\nb\n\na\n' 'z\n\n\na\nb\n' --header=2
	sorts '#z "\n#y\nx\nb\na\n' '#z "\n#y\nx\na\nb\n' --comments '#' --header
	sorts 'z\0b\0a\0' 'z\0a\0b\0' -z --header
}

@test "a header appears once, and files that differ are refused" {
	printf 'n,p\nb,1' >one
	printf '\357\273\277N,"p"\na,2\n' >two
	printf 'p,n\n3,c\n' >swapped
	printf 'n;p\nc;3\n' >semicolons
	: >empty
	[[ $(mr-sort --csv --header empty one empty two) == $'n,p\na,2\nb,1' ]]
	refused 'swapped: the header*differs from that of one' mr-sort --csv --header one swapped
	refused 'semicolons: the separator' mr-sort --csv --header one semicolons
}

@test "UTF-16 and lone CRs are refused by name" {
	printf 'n,p\na,1\n' | iconv -t UTF-16 >marked
	printf 'n,p\na,1\n' | iconv -t UTF-16BE >unmarked
	printf 'n,p\ra,1\r' >mac
	refused 'UTF-16' mr-sort --csv marked
	refused 'UTF-16BE' mr-map fields:n:p unmarked
	refused 'lone CR' mr-sort --csv mac
}

@test "a number that is not one is an error with its row" {
	printf 'Title\nn,p\n"a\nb",1\n\nc,n/a\n' >in
	refused 'in:5:*n/a' mr-sort --csv -k p:n in
}

@test "a large table with quoted newlines sorts and splits as Python reads it" {
	python3 - <<-'EOF'
		import csv, random
		random.seed(1)
		rows = [(random.randrange(10**6), "".join(random.choices('ab,"\n', k=9)) * 15) for _ in range(50000)]
		for name, table in ("in", rows), ("expected", sorted(rows, key=lambda row: row[0])):
		    with open(name, "w", newline="") as file:
		        csv.writer(file).writerows([("id", "text"), *table])
		with open("ids", "w") as file:
		    file.writelines(f"{row[0]}\n" for row in rows)
	EOF
	mr-sort --csv -s -k id:n in | cmp - expected
	mr-sort --csv -s -k id:n -S 8M -j3 < <(cat in) | cmp - expected
	mr-split --csv --header -n 13 in | mr-map fields:id | mr-cat | cut -f1 | cmp - ids
}

@test "a file read by ranges gives the rows of a pipe, wherever its quotes fall" {
	mawk 'BEGIN {
		srand(3)
		for (i = 1; i <= 9000; i++) {
			text = i % 1500 ? "" : sprintf("%*s", 8000, "")
			if (text != "") for (j = 0; j < 5; j++) text = text "\n" text
			for (j = rand() * 9; j > 1; j--) text = text (rand() < 0.5 ? "\n7,x" : "\"\"\n")
			printf "%d,%s%s", i, i % 3 ? "\"" text "\"" : "5\" disk", i < 9000 ? "\n" : ""
		}
	}' >input
	mr-map --csv -t, --escape --to kv fields:1:2 < <(cat input) >expected
	(($(wc -l <expected) == 9000))
	mr-map --csv -t, --escape --to kv fields:1:2 -j 3 -S 8M input | cmp - expected
	mr-sort --csv -t, -k1,1n -j 3 -S 8M input | cmp - <(cat input - <<<'')
	printf '\nbad,1\n1,"open\n' >>input
	head -n -1 input >closed
	refused "closed:9001:*bad" mr-sort --csv -t, -k1,1n -j 3 closed
	refused "input:9002: unclosed quote" mr-cat --csv -j 3 input
}

@test "of several bad rows the first is reported, on any number of threads" {
	seq -f '%.0f,x' 400000 | sed '100000~5000s/,x//' >input
	for threads in 1 2 8; do
		refused "input:100000: field 2" mr-map --csv fields:1:2 -j "$threads" input
	done
}
