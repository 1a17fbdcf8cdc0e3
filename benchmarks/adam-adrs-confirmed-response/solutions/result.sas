/* Tumor responses confirmed by a later assessment. */
data rs;
  infile "/app/input/rs.csv" dsd firstobs=2 truncover;
  length USUBJID AVALC $40;
  input USUBJID $ ADT :yymmdd10. AVALC $;
run;

proc sql;
  create table confirming as
  select a.USUBJID, a.ADT, min(b.ADT) as CONFDT
  from rs as a inner join rs as b on a.USUBJID = b.USUBJID
  where a.AVALC in ("CR", "PR") and (b.AVALC = "CR" or b.AVALC = a.AVALC) and b.ADT >= a.ADT + 28
  group by a.USUBJID, a.ADT;

  create table counts as
  select c.USUBJID, c.ADT, c.CONFDT, sum(b.AVALC = "NE") as NECOUNT, sum(b.AVALC in ("SD", "PD")) as WORSE
  from confirming as c inner join rs as b on c.USUBJID = b.USUBJID
  where b.ADT > c.ADT and b.ADT <= c.CONFDT
  group by c.USUBJID, c.ADT, c.CONFDT;

  create table adrs as
  select a.USUBJID, a.ADT, a.AVALC, c.CONFDT, c.NECOUNT, c.WORSE
  from rs as a left join counts as c on a.USUBJID = c.USUBJID and a.ADT = c.ADT;
quit;

data result;
  set adrs;
  length CONFFL $1;
  if WORSE = 0 and NECOUNT <= 1 then CONFFL = "Y";
  format ADT CONFDT yymmdd10.;
  drop WORSE;
run;

proc export data=result outfile="/app/output/adrs.csv" dbms=csv replace;
run;
