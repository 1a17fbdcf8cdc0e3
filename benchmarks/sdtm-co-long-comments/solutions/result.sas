/* Long comments split between words. */
data comments;
  infile "/app/input/comments.csv" dsd firstobs=2 truncover;
  length STUDYID USUBJID TEXT $1000;
  input STUDYID $ USUBJID $ COSEQ TEXT $;
run;

data co;
  set comments;
  if not missing(TEXT);
  length COVAL COVAL1 COVAL2 $200 word $200;
  array pieces{3} COVAL COVAL1 COVAL2;
  DOMAIN = "CO";
  piece_index = 1;
  do word_index = 1 to countw(TEXT, " ");
    word = scan(TEXT, word_index, " ");
    if lengthn(pieces{piece_index}) + 1 + length(word) > 200 then piece_index = piece_index + 1;
    pieces{piece_index} = catx(" ", pieces{piece_index}, word);
  end;
run;

data result;
  retain STUDYID DOMAIN USUBJID COSEQ COVAL COVAL1 COVAL2;
  set co;
  keep STUDYID DOMAIN USUBJID COSEQ COVAL COVAL1 COVAL2;
run;

proc export data=result outfile="/app/output/co.csv" dbms=csv replace;
run;
