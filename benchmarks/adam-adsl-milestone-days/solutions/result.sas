/* Dates and study days of three milestones, by one rule. */
data adsl;
  infile "/app/input/dm.csv" dsd firstobs=2 truncover;
  length USUBJID $40;
  input USUBJID $ TRTSDT :yymmdd10.;
run;

data ds;
  infile "/app/input/ds.csv" dsd firstobs=2 truncover;
  length USUBJID DSDECOD DSSTDTC $40;
  input USUBJID $ DSDECOD $ DSSTDTC $;
run;

proc sort data=adsl;
  by USUBJID;
run;

%macro add_milestone(prefix, term, alignment);
  proc sort data=ds(where=(DSDECOD = "&term")) out=milestone;
    by USUBJID;
  run;

  data adsl;
    merge adsl(in=in_adsl) milestone;
    by USUBJID;
    if in_adsl;
    if not missing(DSSTDTC) then &prefix.DT = input(substr(cats(DSSTDTC, "-01"), 1, 10), yymmdd10.);
    length &prefix.DTF $1;
    if length(DSSTDTC) = 7 then do;
      &prefix.DT = intnx("month", &prefix.DT, 0, "&alignment");
      &prefix.DTF = "D";
    end;
    if nmiss(&prefix.DT, TRTSDT) = 0 then &prefix.DY = &prefix.DT - TRTSDT + (&prefix.DT >= TRTSDT);
    format &prefix.DT yymmdd10.;
    drop DSDECOD DSSTDTC;
  run;
%mend;

%add_milestone(PD, PROGRESSIVE DISEASE, beginning);
%add_milestone(EOS, END OF STUDY, end);
%add_milestone(DTH, DEATH, beginning);

data result;
  set adsl;
  drop TRTSDT;
run;

proc export data=result outfile="/app/output/adsl.csv" dbms=csv replace;
run;
