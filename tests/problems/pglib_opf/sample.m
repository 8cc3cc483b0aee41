function mpc = sample
% Three buses in a ring, with a phase-shifting transformer and a shunt.
mpc.version = '2';
mpc.baseMVA = 100;
mpc.bus = [
	1	3	0	0	0	0	1	1	0	230	1	1.1	0.9;
	20	2	50	10	0	0	1	1	0	230	1	1.1	0.9;
	7	1	120	30	2	5	1	1	0	230	1	1.1	0.9;
];
mpc.gen = [
	1	0	0	90	-90	1	100	1	200	0;
	20	0	0	80	-80	1	100	1	150	10;
];
mpc.branch = [
	1	20	0.01	0.1	0.02	60	0	0	0	0	1	-30	30;
	1	7	0.02	0.12	0	0	0	0	0.98	2	1	-360	360;
	20	7	0.015	0.09	0.01	100	0	0	0	0	1	0	0;
];
mpc.gencost = [
	2	0	0	3	0.01	10	5;
	2	0	0	2	30	7	0;
];
